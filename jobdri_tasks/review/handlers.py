"""The consumers of events. Any of them may get an event twice, late, or after its run or task was purged."""

from collections.abc import Callable

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.review.journal import Aggregate
from jobdri_tasks.review.reading import Row
from jobdri_tasks.review.tables import activity, tasks
from jobdri_tasks.review.workflow import blocker
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Run, Status


def start_run(db: Database, event: Row, dispatch: Callable[[Run], None]) -> None:
    """The run starter. Should it publish twice, the second message finds the run's lease and stands down."""
    run = store.get(db, event.aggregate_id)
    if run and run.status is Status.QUEUED:
        dispatch(run)


def add_to_feed(db: Database, connection: sa.Connection, event: Row) -> None:
    """An entry keeps its event's time and version, so a late one takes its proper place."""
    table, link = (tasks, "task_id") if event.aggregate_type == Aggregate.TASK else (store.runs, "run_id")
    if connection.execute(sa.select(table.c.id).filter_by(id=event.aggregate_id)).first():
        copied = {name: getattr(event, name) for name in ("id", "created_at", "type", "actor_type", "actor_ref")}
        own = {link: event.aggregate_id, "status": event.aggregate_status, "version": event.payload["version"]}
        connection.execute(db.insert(activity).on_conflict_do_nothing(), copied | own)


def check_guard(connection: sa.Connection, event: Row) -> None:
    """Keeps `readyToComplete` up to date. It judges the task as it is now, and only if the event is news."""
    if event.aggregate_type != Aggregate.TASK:
        return
    is_news = (tasks.c.id == event.aggregate_id) & (tasks.c.guard_version < event.payload["version"])
    if task := connection.execute(tasks.select().where(is_news).with_for_update(key_share=True)).first():
        verdict = {"passes_guard": blocker(connection, task) is None, "guard_version": task.version}
        connection.execute(tasks.update().filter_by(id=task.id).values(verdict))
