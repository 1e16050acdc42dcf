"""The `runs` table, and the changes to a run that need no lease."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Database, Json, metadata
from jobdri_tasks.failures import Code
from jobdri_tasks.runs.run import STEPS, Kind, Run, Source, Status, Step

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("max_retries", sa.Integer, nullable=False),
    sa.Column("input", Json),
    sa.Column("work", Json),
    sa.Column("task_id", sa.Text, index=True),
    sa.Column("message_id", sa.Text, index=True),
    sa.Column("request_id", sa.Text, index=True),
    sa.Column("traceparent", sa.Text),
    sa.Column("trace_id", sa.Text, index=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("step", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text),
    sa.Column("error_code", sa.Text),
    sa.Column("retry_count", sa.Integer, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("failing_since", sa.Double),
    sa.Column("timeline", Json),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("fence", sa.Integer, nullable=False),
    sa.Column("lease_until", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("heartbeat_at", sa.Double),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double, index=True),
    sa.Index("ix_runs_owner", "owner", "created_at", "id"),
)
LIVE = runs.c.finished_at.is_(None)
_BY_ID = runs.select().where(runs.c.id == sa.bindparam("run_id"))


def as_run(row: sa.Row[Any]) -> Run:
    return Run(**row._asdict())


def first(rows: Sequence[sa.Row[Any]]) -> Run | None:
    return as_run(rows[0]) if rows else None


def get(db: Database, run_id: str) -> Run | None:
    return first(db.execute(_BY_ID, {"run_id": run_id}))


def first_step(kind: Kind, source: Source) -> Step:
    """Only Spring has to be asked anything before the work starts."""
    return STEPS[kind][0 if source is Source.SPRING else 1]


def reopen(connection: sa.Connection, run: Run, **changes: Any) -> Run | None:
    """Starts a finished run over, unless it has changed since it was read. The caller dispatches it."""
    now = time.time()
    fresh: dict[str, Any] = {
        "status": Status.QUEUED,
        "step": first_step(run.kind, run.source),
        "work": {},
        **dict.fromkeys(["outcome", "error_code", "failing_since", "heartbeat_at", "finished_at"]),
        **dict.fromkeys(["retry_count", "tries"], 0),
        **dict.fromkeys(["started_at", "due_at"], now),
    }
    return _take_over(connection, run, ~LIVE & (runs.c.version == run.version), fresh | changes)


def cancel(connection: sa.Connection, run: Run) -> Run | None:
    """Cancels a live run, unless its outcome is being delivered at this moment. A step under way loses its lease.

    A Spring run stays live until `deliver` has told Spring, which refunds the user.
    """
    now = time.time()
    changes: dict[str, Any] = {"error_code": Code.CANCELLED.name, "step": Step.DELIVER, "tries": 0, "due_at": now}
    if run.source is not Source.SPRING:
        changes |= {"status": Status.CANCELLED, "finished_at": now}
    return _take_over(connection, run, LIVE & ((runs.c.step != Step.DELIVER) | (runs.c.lease_until <= now)), changes)


def _take_over(
    connection: sa.Connection, run: Run, when: sa.ColumnElement[bool], changes: dict[str, Any]
) -> Run | None:
    fenced = {"fence": runs.c.fence + 1, "version": runs.c.version + 1, "lease_until": 0}
    update = runs.update().where(runs.c.id == run.id, when).values(changes | fenced).returning(runs)
    return first(connection.execute(update).all())
