"""Retries and cancels runs. The row changes first: if its message is then lost, the sweeper sends another."""

from jobdri_tasks.db.database import Database
from jobdri_tasks.operations.letters import afresh
from jobdri_tasks.operations.servers import BROKER_ERRORS, Backend
from jobdri_tasks.operations.trouble import Trouble
from jobdri_tasks.review import runs as company_runs
from jobdri_tasks.review.journal import operator
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Run, Source, Status
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.messages import Origin

_OVERTAKEN = "the run changed in the meantime; look at it again"
_TOO_LATE = "too late: the run's outcome is being delivered"


def retry(settings: Settings, db: Database, run: Run) -> Run:
    if not run.finished_at or run.status is Status.SUCCEEDED:
        raise Trouble(f"the run is {run.status}; only one that failed or was cancelled can be retried")
    if run.source is Source.HTTP:
        return _changed(company_runs.retry(db, run, operator()), _OVERTAKEN)
    if why := Backend(settings).obstacle(run.kind, str(run.task_id)):
        raise Trouble(f"not retried: {why}")
    with db.transaction() as connection:
        reopened = store.reopen(connection, run, input=afresh(Origin.unpack(run.input), settings).pack())
    return _dispatched(_changed(reopened, _OVERTAKEN))


def cancel(db: Database, run: Run) -> Run:
    if run.finished_at:
        raise Trouble(f"the run has already ended as {run.status}")
    if run.source is Source.HTTP:
        return _changed(company_runs.cancel(db, run, operator()), _TOO_LATE)
    with db.transaction() as connection:
        cancelled = store.cancel(connection, run)
    return _dispatched(_changed(cancelled, _TOO_LATE))


def _changed(run: Run | None, otherwise: str) -> Run:
    if run is None:
        raise Trouble(otherwise)
    return run


def _dispatched(run: Run) -> Run:
    from jobdri_tasks import tasks

    try:
        tasks.dispatch(run)
    except BROKER_ERRORS:
        raise Trouble("RabbitMQ is not answering. The change is saved, and a worker takes it up later") from None
    return run
