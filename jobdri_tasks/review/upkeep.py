"""Purges what is old, and measures what is open."""

import time

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import metrics
from jobdri_tasks.review.journal import Publication
from jobdri_tasks.review.outbox import UNSETTLED
from jobdri_tasks.review.states import UNFINISHED, TaskKind, TaskStatus
from jobdri_tasks.review.tables import events, idempotency, tasks
from jobdri_tasks.runs.upkeep import purge_batch


def purge(db: Database, retention_days: float) -> bool:
    """Deletes a batch of each kind. True if there may be more.

    Evidence and feeds go with their task, and candidates with their run. A completed posting stays for `postingId`.
    """
    then = time.time() - retention_days * 86_400
    is_disposable = (tasks.c.kind != TaskKind.POSTING_DRAFT) | (tasks.c.status != TaskStatus.COMPLETED)
    old = {
        tasks: (tasks.c.finished_at < then) & is_disposable,
        events: events.c.finished_at < then,
        idempotency: idempotency.c.created_at < then,
    }
    return max(purge_batch(db, table, is_old) for table, is_old in old.items())


def measure(db: Database) -> None:
    now, watched = time.time(), (*UNSETTLED, Publication.FAILED)
    total = sa.func.count().label("total")
    query = sa.select(events.c.status, total, sa.func.min(events.c.created_at).label("oldest_at"))
    rows = db.execute(query.where(events.c.status.in_(watched)).group_by(events.c.status))
    backlog = {row.status: (row.total, now - row.oldest_at) for row in rows}
    for publication in watched:
        count, age_s = backlog.get(publication, (0, 0))
        metrics.EVENT_BACKLOG.set(count, publication)
        metrics.EVENT_AGE.set(age_s, publication)
    live_links = sa.func.count().filter(tasks.c.link_expires_at > now).label("live")
    query = sa.select(tasks.c.status, total, live_links).where(tasks.c.finished_at.is_(None))
    opened = {row.status: (row.total, row.live) for row in db.execute(query.group_by(tasks.c.status))}
    for status in UNFINISHED:
        metrics.OPEN_TASKS.set(opened.get(status, (0, 0))[0], status)
    waiting, live = opened.get(TaskStatus.WAITING_WORKER, (0, 0))
    metrics.HELD_LINKS.set(live, "live")
    metrics.HELD_LINKS.set(waiting - live, "expired")
