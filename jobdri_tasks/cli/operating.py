"""What the operator's commands share."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from jobdri_tasks.cli import display
from jobdri_tasks.operations.trouble import Trouble

T = TypeVar("T")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_PROGRESS_EVERY_S = 1


@contextmanager
def one_line_trouble() -> Iterator[None]:
    try:
        yield
    except Trouble as trouble:
        raise click.ClickException(cell(trouble)) from None


def with_progress(items: Iterable[T], done: str) -> Iterator[T]:
    """Counts on stderr, once the items have taken long enough for anybody to wonder."""
    noted_at = time.monotonic()
    for count, item in enumerate(items, 1):
        if time.monotonic() - noted_at > _PROGRESS_EVERY_S:
            display.note(f"{count:,} {done}...")
            noted_at = time.monotonic()
        yield item


def show_rows(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str], what: str, *, as_json: bool) -> None:
    if as_json:
        display.print_json(rows)
    elif rows:
        table(rows, columns)
    else:
        display.note(f"No {what}.")


def table(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str]) -> None:
    """`columns` maps a heading to the rows' field."""
    lines = [list(columns), *([cell(row.get(field)) for field in columns.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        display.say("  ".join(map(str.ljust, line, widths)).rstrip())


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.5f}".rstrip("0").rstrip(".")
    return "-" if value is None else display.safe(str(value)).replace("\n", " ")
