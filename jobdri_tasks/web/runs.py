"""`/ai-runs`: submit a run, read it, and decide on what it proposes."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Body, Response

from jobdri_tasks.review import reading, submissions, views
from jobdri_tasks.review.tables import activity
from jobdri_tasks.review.values import AnalysisRequest, Command, Decisions, IngestRequest
from jobdri_tasks.runs.run import Kind, Status
from jobdri_tasks.runs.store import runs
from jobdri_tasks.web.service import Changing, Creating, Paged, Reading, api_router

router = api_router("/ai-runs", "runs")


@router.post("", status_code=202, response_model=views.Accepted)
def submit_run(
    call: Creating, body: Annotated[AnalysisRequest | IngestRequest, Body(discriminator="type")]
) -> Response:
    """Stores the run, which then starts even if the broker is down at this moment."""
    return call.queue(body.wire(), lambda db: submissions.submit(db, call.actor, body, call.service.settings))


@router.get("/{run_id}", response_model=views.RunView)
def read_run(call: Reading, run_id: str) -> Response:
    return call.read(lambda db: reading.run_view(db, call.actor, run_id))


@router.get("", response_model=views.Page[views.RunSummary])
def list_runs(call: Reading, paging: Paged, status: Status | None = None, type: Kind | None = None) -> Response:
    query = sa.select(*reading.RUN_SUMMARY).where(reading.of_company(runs, call.actor))
    if status in (Status.QUEUED, Status.RUNNING, Status.RETRYING):  # lets the database use its index of live runs
        query = query.where(runs.c.finished_at.is_(None))
    return call.read(lambda db: paging.page(db, query, reading.run_summary, status=status, kind=type))


@router.get("/{run_id}/activity", response_model=views.Page[views.ActivityView])
def list_run_activity(call: Reading, paging: Paged, run_id: str) -> Response:
    return call.read(
        lambda db: paging.page(
            db, activity.select(), reading.activity_view, run_id=reading.owned(db, call.actor, runs, run_id).id
        )
    )


@router.post("/{run_id}/retry", status_code=202, response_model=views.RunView)
def retry_run(call: Changing, run_id: str, body: Command) -> Response:
    """Starts a failed or cancelled run over. The valid replies that it already got are not paid for again."""
    return call.queue(body.wire(), lambda db: submissions.retry(db, call.actor, run_id, body))


@router.post("/{run_id}/cancel", response_model=views.RunView)
def cancel_run(call: Changing, run_id: str, body: Command) -> Response:
    return call.answer(call.do(body.wire(), lambda db: submissions.cancel(db, call.actor, run_id, body)))


@router.post("/{run_id}/candidate-decisions", response_model=views.Decided)
def decide_on_candidates(call: Creating, run_id: str, body: Decisions) -> Response:
    """Makes a task of each accepted candidate. `expectedVersion` is the run's."""
    return call.answer(call.do(body.wire(), lambda db: submissions.decide(db, call.actor, run_id, body)))
