"""Keeps Spring from expiring the tasks of runs that are working, waiting or queued."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from jobdri_tasks.db.database import Database
from jobdri_tasks.failures import Failure
from jobdri_tasks.runs import store, upkeep
from jobdri_tasks.runs.entrance import Over
from jobdri_tasks.runs.reporting import describing
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import Run, Step
from jobdri_tasks.runs.store import runs
from jobdri_tasks.spring.entrance import SpringEntrance

_TRY_AGAIN_S = 4


def beat(db: Database, entrance: SpringEntrance, deadline_s: float) -> bool:
    """Sends the heartbeats that are due. Past its deadline a run gets none, so Spring ends it and refunds the user."""
    now = time.time()
    is_being_completed = (runs.c.step == Step.DELIVER) & (runs.c.lease_until > now)
    is_due = store.LIVE & (runs.c.heartbeat_at <= now) & (runs.c.started_at > now - deadline_s) & ~is_being_completed
    due = upkeep.take(db, is_due, heartbeat_at=now + _TRY_AGAIN_S)

    def send(run: Run) -> None:
        with describing(run), suppress(Postponed, Over, Failure):
            entrance.task(run).report_running()
            db.execute(runs.update().where(runs.c.id == run.id, store.LIVE).values(heartbeat_at=run.heartbeat_at))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, due))
    return bool(due)
