"""The relay, which hands committed events to their handlers. Any number of processes may run it at once."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.background import Chore
from jobdri_tasks.db.database import Database
from jobdri_tasks.db.leases import RENEW_EVERY_S, LeaseLost, Leases
from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.review import handlers, reading, views
from jobdri_tasks.review.journal import Actor, Aggregate, Event, Publication, Subject, audit
from jobdri_tasks.review.reading import Row
from jobdri_tasks.review.refusals import forbidden_transition
from jobdri_tasks.review.tables import events
from jobdri_tasks.runs.retry import backoff_s
from jobdri_tasks.runs.run import Run

UNSETTLED = (Publication.PENDING, Publication.PROCESSING, Publication.RETRY_WAIT)
_IS_UNSETTLED = sa.or_(*(events.c.status == status for status in UNSETTLED))
_STARTS_RUN = events.c.type == Event.RUN_REQUESTED
_POLL_EVERY_S = 0.5  # for retries, and for events that another process wrote
_FIRST_DELAY_S, _LONGEST_DELAY_S = 1, 10
_BATCH = 50


class Relay:
    """Events that need the broker have a lane of their own, so its outage holds up no other event."""

    def __init__(self, db: Database, dispatch: Callable[[Run], None], max_attempts: int) -> None:
        self._db, self._dispatch, self._max_attempts = db, dispatch, max_attempts
        self._leases = Leases(db, events, _IS_UNSETTLED, status=Publication.PROCESSING, attempts=events.c.attempts + 1)
        c, now = events.c, sa.bindparam("now", type_=sa.Double)
        due = sa.select(c.id).where(_IS_UNSETTLED, c.due_at <= now, c.lease_until <= now)
        self._lanes = [due.where(lane).order_by(c.due_at).limit(_BATCH) for lane in (_STARTS_RUN, ~_STARTS_RUN)]
        self._chores: list[Chore] = []

    def start(self) -> None:
        self._chores = [Chore("outbox", _POLL_EVERY_S, partial(self._drain, lane)) for lane in self._lanes]
        Chore("outbox-leases", RENEW_EVERY_S, self._leases.renew)

    def wake(self) -> None:
        for chore in self._chores:
            chore.wake()

    def drain(self) -> None:
        """Handles every event that is due, on this thread."""
        while any([self._drain(lane) for lane in self._lanes]):  # noqa: C419
            pass

    def _drain(self, lane: sa.Select[Any]) -> bool:
        due = self._db.execute(lane, {"now": time.time()})
        for row in due:
            if event := self._leases.claim(row.id):
                self._publish(event)
        return len(due) == _BATCH

    def _publish(self, event: Row) -> None:
        ids = {"eventId": event.id, "eventType": event.type, "requestId": event.request_id}
        with (
            self._leases.holding(event.id, event.fence),
            logs.context(traceId=tracing.trace_id(event.traceparent), aggregateId=event.aggregate_id, **ids),
            tracing.span(f"event {event.type}", event.traceparent) as span,
        ):
            try:
                status = self._attempt(event)
            except LeaseLost:
                logs.warning("worker.lease.lost")
                return
            span["error.type"] = None if status is Publication.COMPLETED else status.value
        metrics.EVENTS.add(event.type, status)

    def _attempt(self, event: Row) -> Publication:
        """What the handlers write commits together with the event's completion, under its fence."""
        code = "RUN_START_FAILED"
        try:
            if event.type == Event.RUN_REQUESTED:
                handlers.start_run(self._db, event, self._dispatch)
            code = "HANDLER_FAILED"
            with self._db.transaction() as connection:
                handlers.check_guard(connection, event)
                handlers.add_to_feed(self._db, connection, event)
                self._release(event, Publication.COMPLETED, connection, finished_at=time.time())
        except LeaseLost:
            raise
        except Exception as error:
            fields = {"errorCode": code, "attempts": event.attempts, "exception": logs.describe(error)}
            if event.attempts >= self._max_attempts:
                self._release(event, Publication.FAILED, last_error=code, finished_at=time.time())
                logs.error("outbox.event.failed", **fields)
                return Publication.FAILED
            due_at = time.time() + backoff_s(event.attempts, _FIRST_DELAY_S, _LONGEST_DELAY_S)
            self._release(event, Publication.RETRY_WAIT, last_error=code, due_at=due_at)
            logs.warning("outbox.event.retry", **fields)
            return Publication.RETRY_WAIT
        return Publication.COMPLETED

    def _release(self, event: Row, status: Publication, connection: sa.Connection | None = None, **values: Any) -> None:
        self._leases.write(event.id, event.fence, {"status": status, "lease_until": 0, **values}, connection)


def replay(connection: sa.Connection, actor: Actor, event_id: str) -> views.EventView:
    """Gives a failed event a fresh budget. It keeps its id, so its handlers still know it."""
    event = reading.owned(connection, actor, events, event_id, lock=True)
    if event.status != Publication.FAILED:
        raise forbidden_transition(f"The event is {event.status}; only a FAILED one can be replayed.")
    fresh = {"status": Publication.PENDING, "attempts": 0, "due_at": time.time(), "finished_at": None}
    replayed = connection.execute(events.update().filter_by(id=event.id).values(fresh).returning(events)).one()
    subject = Subject(Aggregate.EVENT, event.id, Publication.PENDING)
    audit(connection, actor, "EVENT_REPLAYED", subject, attempts=event.attempts, errorCode=event.last_error)
    return reading.event_view(replayed)
