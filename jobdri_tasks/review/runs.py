"""Commands on a company's runs. None of them talks to the broker: the outbox starts a run once it is committed."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import metrics, tracing
from jobdri_tasks.review.journal import OWNER_PREFIX, Actor, ActorType, Aggregate, Event, Subject, audit, emit, new_id
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Kind, Run, Source, Status

Change = Callable[[sa.Connection, Actor, Run], Run | None]


def subject(run: Run) -> Subject:
    return Subject(Aggregate.RUN, run.id, run.status, run.version)


def company_of(run: Run) -> str:
    return run.owner.removeprefix(OWNER_PREFIX)


def submit(connection: sa.Connection, actor: Actor, kind: Kind, given: dict[str, Any], max_retries: int) -> Run:
    run = Run(
        id=new_id(),
        kind=kind,
        source=Source.HTTP,
        owner=actor.owner,
        max_retries=max_retries,
        input=given,
        request_id=actor.request_id,
        step=store.first_step(kind, Source.HTTP),
    )
    connection.execute(store.runs.insert(), vars(run))
    _record(connection, actor, run, "AI_RUN_REQUESTED", Event.RUN_REQUESTED)
    return run


def start_over(connection: sa.Connection, actor: Actor, run: Run) -> Run | None:
    """None unless the run had failed or was cancelled, and has not changed since it was read."""
    if run.status not in (Status.FAILED, Status.CANCELLED) or not (reopened := store.reopen(connection, run)):
        return None
    _record(connection, actor, reopened, "AI_RUN_RETRIED", Event.RUN_REQUESTED)
    return reopened


def stop(connection: sa.Connection, actor: Actor, run: Run) -> Run | None:
    """None if the run has finished, or is finishing at this moment."""
    if cancelled := store.cancel(connection, run):
        _record(connection, actor, cancelled, "AI_RUN_CANCELLED", Event.RUN_FAILED)
        metrics.RUNS.add(run.kind.label, run.source, cancelled.status, cancelled.error_code or "")
    return cancelled


def retry(db: Database, run: Run, actor_ref: str) -> Run | None:
    """`start_over` for an operator. The web process then starts the run."""
    return _as_operator(db, start_over, run, actor_ref)


def cancel(db: Database, run: Run, actor_ref: str) -> Run | None:
    """`stop` for an operator."""
    return _as_operator(db, stop, run, actor_ref)


def _as_operator(db: Database, change: Change, run: Run, actor_ref: str) -> Run | None:
    with tracing.span("operator command", run.traceparent), db.transaction() as connection:
        return change(connection, Actor(company_of(run), ActorType.OPERATOR, actor_ref), run)


def _record(connection: sa.Connection, actor: Actor, run: Run, action: str, event: Event) -> None:
    audit(connection, actor, action, subject(run))
    emit(connection, actor, event, subject(run))
