"""`jobdri dlq`."""

from collections import Counter
from typing import Any

import click

from jobdri_tasks.cli import display
from jobdri_tasks.cli.operating import cell, json_option, one_line_trouble, show_rows, with_progress
from jobdri_tasks.operations import letters
from jobdri_tasks.settings import load

_LISTED = {"LETTER": "letterId", "TASK": "taskId", "TYPE": "taskType", "ERROR": "errorCode", "CAUSE": "cause"}
_DONE = {"replay": "replayed", "keep": "kept", "discard": "discarded"}


@click.group()
def dlq() -> None:
    """List and replay dead letters."""


@dlq.command("list")
@json_option
def list_letters(as_json: bool) -> None:
    """List both dead-letter queues, oldest first, and leave them as they are."""
    with one_line_trouble():
        rows = list(with_progress(letters.listing(load()), "read"))
    show_rows(rows, _LISTED, "dead letters", as_json=as_json)


@dlq.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Every dead letter.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and move nothing.")
@click.option("--discard", is_flag=True, help="Delete the letters that cannot be replayed.")
@json_option
def replay(ids: tuple[str, ...], everything: bool, dry_run: bool, discard: bool, as_json: bool) -> None:
    """Queue dead letters again, where Spring would still take their result.

    ID is a letter, run, task, message or request id. The exit status is 1 if a letter had to stay.
    """
    if bool(ids) == everything:
        raise click.UsageError("Give either ids or --all.")
    rows: list[dict[str, Any]] = []
    would = "would be " if dry_run else ""
    try:
        with one_line_trouble():
            replaying = letters.replay(load(), [display.safe(each) for each in ids], dry_run=dry_run, discard=discard)
            for row in with_progress(replaying, "looked at"):
                rows.append(row)
                if not as_json:
                    why = f": {cell(row['why'])}" if row["why"] else ""
                    display.say(f"{row['letterId']}  {cell(row['taskId'])}  {would}{_DONE[row['action']]}{why}")
    except click.ClickException:
        if as_json and rows:  # these have been dealt with
            display.print_json(rows)
        raise
    if as_json:
        display.print_json(rows)
    counts = Counter(row["action"] for row in rows)
    display.note(", ".join(f"{counts[action]:,} {would}{done}" for action, done in _DONE.items()) + ".")
    if counts["keep"] and not dry_run:
        raise SystemExit(1)
