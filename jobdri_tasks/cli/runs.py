"""`jobdri runs`. Only the commands that publish import Celery, so that looking at runs starts quickly."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from jobdri_tasks.cli import display
from jobdri_tasks.cli.operating import cell, json_option, one_line_trouble, show_rows, table
from jobdri_tasks.db.database import Database
from jobdri_tasks.failures import Code
from jobdri_tasks.operations import records
from jobdri_tasks.runs.run import Kind, Run, Source, Status
from jobdri_tasks.settings import Settings, load

_KINDS = {"analysis": Kind.ANALYSIS, "posting": Kind.POSTING}
_LISTED = {
    "RUN": "runId",
    "CREATED": "createdAt",
    "TYPE": "taskType",
    "SOURCE": "source",
    "STATUS": "status",
    "STEP": "step",
    "SECONDS": "seconds",
    "ERROR": "errorCode",
}
_TIMELINE = {
    "AT": "at",
    "STEP": "step",
    "OUTCOME": "outcome",
    "TRIES": "tries",
    "SECONDS": "seconds",
    "TOKENS IN": "inputTokens",
    "OUT": "outputTokens",
    "USD": "usd",
    "WORKER": "workerId",
    "CODE": "code",
}
_id_argument = click.argument("any_id", metavar="ID")


def _choice(name: str, values: Iterable[str], **options: Any) -> Callable[[Any], Callable[..., None]]:
    return click.option(name, type=click.Choice(list(values), case_sensitive=False), multiple=True, **options)


@click.group()
def runs() -> None:
    """List, show, retry and cancel runs. ID is a run, task, message, request or trace id."""


@runs.command("list")
@_choice("--status", map(str, Status), help="Only these states. Each filter may be repeated.")
@_choice("--type", _KINDS, help="Only this kind of job.")
@_choice("--source", map(str, Source), help="Only runs that came in this way.")
@_choice("--code", Code.__members__, metavar="CODE", help="Only runs that ended with this error code.")
@click.option("--minutes", type=click.IntRange(1, 1_000_000), metavar="N", help="Only runs of the last N minutes.")
@click.option(
    "--limit", type=click.IntRange(1, 1_000_000), default=20, metavar="N", help="At most N runs; 20 by default."
)
@json_option
def list_runs(minutes: int | None, limit: int, as_json: bool, **only: tuple[str, ...]) -> None:
    """List the newest runs."""
    since, kinds = time.time() - minutes * 60 if minutes else 0, [_KINDS[name] for name in only["type"]]
    with one_line_trouble(), records.database(load()) as db:
        found = records.newest(
            db, limit, since, status=only["status"], kind=kinds, source=only["source"], error_code=only["code"]
        )
    show_rows([records.summary(run) for run in found], _LISTED, "runs", as_json=as_json)


@runs.command()
@_id_argument
@json_option
def show(any_id: str, as_json: bool) -> None:
    """Show a run's ids, error and timeline."""
    with _opened(any_id) as (_, _, run):
        facts = records.details(run)
    if as_json:
        display.print_json(facts)
        return
    timeline = facts.pop("timeline")
    for name, value in facts.items():
        if value is not None:
            display.say(f"{name:15}{cell(value)}")
    if timeline:
        display.say()
        table(timeline, _TIMELINE)


@runs.command()
@_id_argument
@json_option
def retry(any_id: str, as_json: bool) -> None:
    """Start a failed or cancelled run over. For a job of Spring's, only while Spring would take its result."""
    with _opened(any_id) as (settings, db, run):
        from jobdri_tasks.operations import control

        _report(control.retry(settings, db, run), "is queued again", as_json)


@runs.command()
@_id_argument
@json_option
def cancel(any_id: str, as_json: bool) -> None:
    """Stop a live run. A worker then reports a job of Spring's as failed, which refunds the user."""
    with _opened(any_id) as (_, db, run):
        from jobdri_tasks.operations import control

        stopped = control.cancel(db, run)
    _report(stopped, "is cancelled" if stopped.finished_at else "is stopped, and a worker will tell Spring", as_json)


@contextmanager
def _opened(any_id: str) -> Iterator[tuple[Settings, Database, Run]]:
    settings = load()
    with one_line_trouble(), records.database(settings) as db:
        yield settings, db, records.find(db, display.safe(any_id))


def _report(run: Run, what: str, as_json: bool) -> None:
    if as_json:
        display.print_json(records.summary(run))
    else:
        display.say(f"Run {run.id} {what}.")
