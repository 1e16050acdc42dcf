"""Looks after the table of runs: finds runs that have lost their message, and purges what is old."""

import time

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.llm.replies import replies
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Run, Step
from jobdri_tasks.runs.store import runs

STRANDED_AFTER_S = 15
_BATCH = 200


def idle_places(db: Database) -> list[tuple[str, str, str]]:
    """The kind, source and step of the runs that are overdue and that nobody is working on."""
    query = sa.select(runs.c.kind, runs.c.source, runs.c.step).where(_is_idle()).distinct()
    return [(row.kind, row.source, row.step) for row in db.execute(query)]


def take_idle(db: Database, kind: str, source: str, step: str) -> list[Run]:
    """Returns such runs, to one caller only, and makes them due again."""
    place = (runs.c.kind == kind) & (runs.c.source == source) & (runs.c.step == step)
    return take(db, _is_idle() & place, due_at=time.time())


def take(db: Database, wanted: sa.ColumnElement[bool], **changes: float) -> list[Run]:
    """A batch of the wanted runs. The changes must make them unwanted, so that two callers get different ones."""
    batch = sa.select(runs.c.id).where(wanted).limit(_BATCH).with_for_update(skip_locked=True)
    return [
        store.as_run(row)
        for row in db.execute(runs.update().where(runs.c.id.in_(batch)).values(changes).returning(runs))
    ]


def _is_idle() -> sa.ColumnElement[bool]:
    then = time.time() - STRANDED_AFTER_S
    return store.LIVE & (runs.c.due_at < then) & (runs.c.lease_until < then)


def count_undelivered(db: Database) -> int:
    """Outcomes whose first delivery did not go through, or has not started in good time."""
    is_late = (runs.c.status == "RETRYING") | (runs.c.tries > 1) | (runs.c.due_at < time.time() - STRANDED_AFTER_S)
    return int(db.execute(sa.select(sa.func.count()).where(store.LIVE, runs.c.step == Step.DELIVER, is_late))[0][0])


def purge(db: Database, retention_days: float) -> bool:
    """Deletes a batch of finished runs and of stored replies past their time. True if there may be more."""
    then = time.time() - retention_days * 86_400
    return any(
        [purge_batch(db, runs, runs.c.finished_at < then), purge_batch(db, replies, replies.c.created_at < then)]
    )


def purge_batch(db: Database, table: sa.Table, is_old: sa.ColumnElement[bool]) -> bool:
    """Tests `is_old` twice, since a row can come back to life while the DELETE waits for it."""
    key = table.primary_key.columns.values()
    batch = sa.select(*key).where(is_old).limit(_BATCH)
    return len(db.execute(table.delete().where(sa.tuple_(*key).in_(batch), is_old).returning(key[0]))) == _BATCH
