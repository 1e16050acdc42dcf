"""Reads runs. An operator's command never creates or migrates the database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import tracing
from jobdri_tasks.operations.trouble import Trouble, cause_of, explained
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Run, Status
from jobdri_tasks.runs.store import runs
from jobdri_tasks.settings import Settings

_CAUSES = {
    "authentication failed": "PostgreSQL refused the login of DATABASE_URL",
    "no password": "PostgreSQL refused the login of DATABASE_URL",
    "fatal:  role": "PostgreSQL refused the login of DATABASE_URL",
    "fatal:  database": "the database of DATABASE_URL does not exist yet",
    "connection refused": "PostgreSQL is not answering at the address of DATABASE_URL",
    "timeout expired": "PostgreSQL is not answering at the address of DATABASE_URL",
    "translate host name": "the host of DATABASE_URL has no address",
    "not a database": "the database's file is not a SQLite database",
}
_IDS = (runs.c.id, runs.c.task_id, runs.c.message_id, runs.c.request_id, runs.c.trace_id)
_WITHOUT_TEXT = sa.select(*(sa.null().label(c.name) if c.name in ("input", "work") else c for c in runs.c))
_MATCHES_NAMED = 5


@contextmanager
def database(settings: Settings) -> Iterator[Database]:
    """The database as a worker has set it up. Its errors inside the block become `Trouble`."""
    try:
        if settings.is_embedded:
            named = settings.database_url and sa.make_url(settings.database_url).database
            if not (file := Path(named or settings.data_dir / "jobdri.db").absolute()).is_file():
                raise Trouble(f"the database {file} does not exist yet; use the worker's folder or DATABASE_URL")
        db = Database.of(settings)
        if not schema.is_current(db):
            raise Trouble("the database has not been set up for this release yet; `jobdri up` does that")
        yield db
    except (sa.exc.SQLAlchemyError, PermissionError) as error:
        raise explained(error, _CAUSES, "the database cannot be used") from None


def newest(db: Database, limit: int, since: float = 0, **wanted: Sequence[str]) -> list[Run]:
    """Without their input and results. `wanted` gives the allowed values of columns; none means any."""
    conditions = [runs.c[name].in_(values) for name, values in wanted.items() if values]
    query = _WITHOUT_TEXT.where(runs.c.created_at >= since, *conditions)
    return [store.as_run(row) for row in db.execute(query.order_by(runs.c.created_at.desc()).limit(limit))]


def find(db: Database, any_id: str) -> Run:
    """The one run with that run, task, message, request or trace id."""
    spellings = {any_id, any_id.lower(), tracing.trace_id(any_id) if tracing.valid(any_id) else any_id}
    query = runs.select().where(sa.or_(*(column.in_(spellings) for column in _IDS)))
    found = [store.as_run(row) for row in db.execute(query.limit(_MATCHES_NAMED + 1))]
    if not found:
        raise Trouble("no run has that id; a message that could not start one is in `jobdri dlq list`")
    if len(found) > 1:
        named = [run.id for run in found[:_MATCHES_NAMED]] + ["and more"] * (len(found) > _MATCHES_NAMED)
        raise Trouble(f"several runs share that id, so name one of them: {', '.join(named)}")
    return found[0]


def summary(run: Run) -> dict[str, Any]:
    """`errorCode` is the final failure or, for a run that is waiting, what it waits for."""
    last = run.timeline[-1] if run.timeline and run.status is Status.RETRYING else {}
    code = run.error_code or last.get("code")
    return {
        "runId": run.id,
        "taskId": run.task_id,
        "messageId": run.message_id,
        "requestId": run.request_id,
        "traceId": run.trace_id,
        "taskType": run.kind,
        "source": run.source,
        "owner": run.owner,
        "status": run.status,
        "step": run.step,
        "outcome": run.outcome,
        "errorCode": code,
        "cause": cause_of(code),
        "failureReason": run.failure and run.failure.reason,
        "retryCount": run.retry_count,
        "maxRetryCount": run.max_retries,
        "createdAt": instant(run.created_at),
        "finishedAt": run.finished_at and instant(run.finished_at),
        "seconds": run.finished_at and round(run.finished_at - run.started_at, 3),
        "inputTokens": run.total("inputTokens"),
        "outputTokens": run.total("outputTokens"),
        "usd": round(run.total("usd"), 8),
    }


def details(run: Run) -> dict[str, Any]:
    timeline = [entry | {"at": instant(entry["at"]), "cause": cause_of(entry["code"])} for entry in run.timeline]
    return summary(run) | {"timeline": timeline}


def instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
