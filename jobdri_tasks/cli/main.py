"""The `jobdri` command. A command's module is imported only when that command runs, so start-up stays short."""

import gc
from importlib import import_module

import click

from jobdri_tasks.settings import SettingsError

# Command: its module under `jobdri_tasks.cli`, and its line in the help.
COMMANDS = {
    "up": ("serve", "Run the whole worker in the foreground."),
    "web": ("serve", "Run only the HTTP server: health, metrics and the API."),
    "worker": ("serve", "Run only one worker process."),
    "demo": ("demo", "Show a posting and a letter going through the tasks."),
    "analyze": ("analyze", "Analyse a cover letter against a posting."),
    "ingest": ("ingest", "Turn a posting, as text or images, into structured data."),
    "eval": ("evaluate", "Check a model against the bundled letters and postings."),
    "runs": ("runs", "List, show, retry and cancel runs."),
    "dlq": ("dlq", "List and replay dead letters."),
    "doctor": ("doctor", "Check the settings, broker, database, Spring and the model."),
    "keys": ("keys", "Create, list and revoke keys of the HTTP API."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # walking what is imported, now and again at exit, would be a fifth of a short command's time
        module = import_module(f"jobdri_tasks.cli.{COMMANDS[cmd_name][0]}")
        gc.freeze()
        gc.enable()
        return next(item for item in vars(module).values() if isinstance(item, click.Command) and item.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            error.exit()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jobdri-worker")
def main() -> None:
    """Structure job postings and analyse cover letters for JobDri."""
