"""`/tasks`: review a task, pass it to the applicant, and complete it."""

from collections.abc import Callable
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Query, Request, Response

from jobdri_tasks.observe import metrics
from jobdri_tasks.review import links, reading, views
from jobdri_tasks.review.states import TaskKind, TaskStatus
from jobdri_tasks.review.tables import activity, evidence, tasks
from jobdri_tasks.review.values import Command, Edit, LinkRequest, NewEvidence, Rejection
from jobdri_tasks.review.workflow import Task
from jobdri_tasks.web.applicant import LINK_PREFIX
from jobdri_tasks.web.service import Call, Changing, Creating, Paged, Reading, api_router
from jobdri_tasks.wire import Wire

router = api_router("/tasks", "tasks")


def _change(call: Call, task_id: str, body: Command, command: Callable[[Task], Wire], status: int = 200) -> Response:
    payload = body.model_dump(mode="json", exclude_unset=True)  # in an edit, an absent field is not an empty one
    return call.answer(call.do(payload, lambda db: command(Task.lock(db, call.actor, task_id, body))), status)


def _list_of(call: Call, paging: Paged, task_id: str, table: sa.Table, view: Callable[[reading.Row], Any]) -> Response:
    return call.read(
        lambda db: paging.page(db, table.select(), view, task_id=reading.owned(db, call.actor, tasks, task_id).id)
    )


@router.get("", response_model=views.Page[views.TaskSummary])
def list_tasks(
    call: Reading,
    paging: Paged,
    status: TaskStatus | None = None,
    type: TaskKind | None = None,
    run_id: Annotated[str | None, Query(alias="aiRunId", pattern=f"^{reading.ID_PATTERN}$")] = None,
) -> Response:
    query = tasks.select().where(reading.of_company(tasks, call.actor))
    return call.read(lambda db: paging.page(db, query, reading.task_summary, status=status, kind=type, run_id=run_id))


@router.get("/{task_id}", response_model=views.TaskView)
def read_task(call: Reading, task_id: str) -> Response:
    return call.read(lambda db: reading.task_view(db, reading.owned(db, call.actor, tasks, task_id)))


@router.patch("/{task_id}", response_model=views.TaskView)
def edit_task(call: Changing, task_id: str, body: Edit) -> Response:
    """Changing a core value of an approved task voids its approval and its link."""
    return _change(call, task_id, body, lambda task: task.edit(body))


@router.post("/{task_id}/reject", response_model=views.TaskView)
def reject_task(call: Changing, task_id: str, body: Rejection) -> Response:
    return _change(call, task_id, body, lambda task: task.reject(body))


@router.post("/{task_id}/worker-link", status_code=201, response_model=views.LinkView)
def issue_link(call: Creating, request: Request, task_id: str, body: LinkRequest) -> Response:
    """Issues the applicant's link, and ends the one before it."""
    prefix = (call.service.settings.public_url or str(request.base_url).rstrip("/")) + LINK_PREFIX

    def issue(db: sa.Connection) -> Wire:
        return links.issue(Task.lock(db, call.actor, task_id, body), call.api_key, body.expires_in_hours, prefix)

    # Only the key that issued a link can derive its token, so under another key this is another request.
    link = call.do([body.wire(), call.actor.ref], issue)
    metrics.LINKS.add("issued", amount=not call.is_replay)
    return call.answer(link | {"url": link["url"] + links.token(call.api_key, link["linkId"])}, 201)


@router.post("/{task_id}/evidence", status_code=201, response_model=views.EvidenceView)
def attach_evidence(call: Creating, task_id: str, body: NewEvidence) -> Response:
    """Attaches a revised answer that reached you some other way than the link."""
    return _change(call, task_id, body, lambda task: task.attach(body.answer), 201)


@router.get("/{task_id}/evidence", response_model=views.Page[views.EvidenceView])
def list_evidence(call: Reading, paging: Paged, task_id: str) -> Response:
    return _list_of(call, paging, task_id, evidence, reading.evidence_view)


@router.get("/{task_id}/activity", response_model=views.Page[views.ActivityView])
def list_task_activity(call: Reading, paging: Paged, task_id: str) -> Response:
    return _list_of(call, paging, task_id, activity, reading.activity_view)


def _add_plain_command(path: str, command: Callable[[Task], Wire]) -> None:
    """A command whose body holds at most `expectedVersion`. The method's docstring describes it to clients."""

    @router.post(
        f"/{{task_id}}/{path}", response_model=views.TaskView, name=command.__name__, description=command.__doc__
    )
    def route(call: Changing, task_id: str, body: Command) -> Response:
        return _change(call, task_id, body, command)


_add_plain_command("approval-requests", Task.request_approval)
_add_plain_command("approve", Task.approve)
_add_plain_command("complete", Task.complete)
_add_plain_command("cancel", Task.cancel)
