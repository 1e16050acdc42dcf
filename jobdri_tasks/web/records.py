"""`/audit-events` and `/events`: what was done, and what became of its events."""

from typing import Annotated

from fastapi import Query, Response

from jobdri_tasks.review import outbox, reading, views
from jobdri_tasks.review.journal import Event, Publication
from jobdri_tasks.review.keys import Role
from jobdri_tasks.review.refusals import Refusal
from jobdri_tasks.review.tables import audit_events, events
from jobdri_tasks.web.service import Changing, Paged, Reading, api_router

AggregateId = Annotated[str | None, Query(alias="aggregateId", pattern=f"^{reading.ID_PATTERN}$")]


async def _is_admin(call: Reading) -> None:
    if call.role != Role.ADMIN:
        raise Refusal(403, "FORBIDDEN", "Events need an admin's key.")


audit_router = api_router("/audit-events", "audit")
events_router = api_router("/events", "events", _is_admin)


@audit_router.get("", response_model=views.Page[views.AuditView])
def list_audit_events(
    call: Reading,
    paging: Paged,
    aggregate_id: AggregateId = None,
    action: Annotated[str | None, Query(pattern="^[A-Z_]{1,50}$")] = None,
) -> Response:
    query = audit_events.select().where(reading.of_company(audit_events, call.actor))
    return call.read(lambda db: paging.page(db, query, reading.audit_view, aggregate_id=aggregate_id, action=action))


@audit_router.get("/{audit_event_id}", response_model=views.AuditView)
def read_audit_event(call: Reading, audit_event_id: str) -> Response:
    return call.read(lambda db: reading.audit_view(reading.owned(db, call.actor, audit_events, audit_event_id)))


@events_router.get("", response_model=views.Page[views.EventView])
def list_events(
    call: Reading,
    paging: Paged,
    status: Publication | None = None,
    aggregate_id: AggregateId = None,
    type: Annotated[Event | None, Query(alias="eventType")] = None,
) -> Response:
    query = events.select().where(reading.of_company(events, call.actor))
    filters = {"status": status, "aggregate_id": aggregate_id, "type": type}
    return call.read(lambda db: paging.page(db, query, reading.event_view, **filters))


@events_router.get("/{event_id}", response_model=views.EventView)
def read_event(call: Reading, event_id: str) -> Response:
    return call.read(lambda db: reading.event_view(reading.owned(db, call.actor, events, event_id)))


@events_router.post("/{event_id}/replay", status_code=202, response_model=views.EventView)
def replay_event(call: Changing, event_id: str) -> Response:
    """Gives a FAILED event a fresh budget of attempts."""
    return call.answer(call.do(None, lambda db: outbox.replay(db, call.actor, event_id)), 202)
