"""What the routes share: the database, the relay and the rate limits, and one authenticated call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.security import HTTPBearer

from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.review import keys
from jobdri_tasks.review.idempotency import Answer, Idempotency
from jobdri_tasks.review.journal import Actor, ActorType
from jobdri_tasks.review.keys import Role
from jobdri_tasks.review.outbox import Relay
from jobdri_tasks.review.reading import Paging
from jobdri_tasks.review.refusals import Refusal
from jobdri_tasks.settings import Settings
from jobdri_tasks.web.answers import PROBLEM_JSON, Problem, as_json
from jobdri_tasks.web.limits import Backlog, RateLimit
from jobdri_tasks.wire import Wire

API_PREFIX = "/api/v1"
_LONGEST_IDEMPOTENCY_KEY_CHARS = 255
_RESPONSES_PER_S = 1  # of one link


class Service:
    def __init__(self, settings: Settings, db: Database, relay: Relay) -> None:
        self.settings, self.db, self.relay, self.idempotency = settings, db, relay, Idempotency(db)
        self.reads = RateLimit(settings.api_reads_per_second)
        self.writes = RateLimit(settings.api_writes_per_second)
        self.responses = RateLimit(_RESPONSES_PER_S)
        self.backlog = Backlog()
        self._is_migrated = False

    def migrated(self) -> Database:
        """The process starts without its database, so the first to use it may find it empty."""
        if not self._is_migrated:
            schema.migrate(self.db)
            self._is_migrated = True
        return self.db

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.db.transaction() as connection:
            yield connection
        self.relay.wake()

    def admit(self, request: Request) -> "Call":
        """Checks the key, the role and the rate. The body has not been read yet."""
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        row = keys.find(self.migrated(), key := key.strip()) if scheme.lower() == "bearer" else None
        if row is None:
            raise Refusal(401, "UNAUTHORIZED", "Send a valid key as `Authorization: Bearer KEY`.")
        is_read = request.method in ("GET", "HEAD")
        if row.role == Role.VIEWER and not is_read:
            raise Refusal(403, "FORBIDDEN", "A viewer's key can only read.")
        (self.reads if is_read else self.writes).take(row.company_id)
        return Call(self, Actor(row.company_id, ActorType.API_KEY, row.id, request.state.request_id), row.role, key)


@dataclass
class Call:
    service: Service
    actor: Actor
    role: Role
    api_key: str = field(repr=False)
    operation: str = ""
    target: dict[str, str] = field(default_factory=dict)
    idempotency_key: str = ""
    is_replay: bool = False

    def read(self, work: Callable[[sa.Connection], Wire]) -> Response:
        with self.service.db.engine.connect() as connection:
            found = work(connection)
        return as_json(found.wire())

    def do(self, payload: Any, work: Callable[[sa.Connection], Wire]) -> Answer:
        """Does the work in one transaction, and only once if the call has an idempotency key."""
        with self.service.transaction() as connection:
            if not self.idempotency_key:
                return work(connection).wire()
            scope = self.actor.company_id, self.operation, self.idempotency_key
            answer, self.is_replay = self.service.idempotency.once(
                connection, scope, [self.target, payload], lambda: work(connection).wire()
            )
            return answer

    def queue(self, payload: Any, work: Callable[[sa.Connection], Wire]) -> Response:
        """`do`, for work that queues a run. A replay is answered even while the company's backlog is full."""

        def within_limit(connection: sa.Connection) -> Wire:
            queued = work(connection)
            self.service.backlog.take(connection, self.actor.owner)
            return queued

        answer = self.do(payload, within_limit)
        response = self.answer(answer, 202)
        response.headers["Location"] = f"{API_PREFIX}/ai-runs/{answer['aiRunId']}"
        return response

    def answer(self, answer: Answer, status: int = 200) -> Response:
        return as_json(answer, status, {"Idempotent-Replayed": "true"} if self.is_replay else None)


async def _reading(request: Request) -> Call:
    call: Call = request.state.call
    return call


async def _changing(
    request: Request,
    key: Annotated[str, Header(alias="Idempotency-Key", description="Makes the command safe to send again")] = "",
) -> Call:
    if len(key) > _LONGEST_IDEMPOTENCY_KEY_CHARS:
        detail = f"An Idempotency-Key may have at most {_LONGEST_IDEMPOTENCY_KEY_CHARS} characters."
        raise Refusal(400, "IDEMPOTENCY_KEY_INVALID", detail)
    call = await _reading(request)
    call.operation, call.target = f"{request.method} {request.scope['route'].path}", request.path_params
    call.idempotency_key = key
    return call


async def _creating(
    request: Request,
    key: Annotated[str, Header(alias="Idempotency-Key", description="Required. The same key, the same answer")] = "",
) -> Call:
    if not key:
        raise Refusal(400, "IDEMPOTENCY_KEY_REQUIRED", "This command needs an Idempotency-Key header.")
    return await _changing(request, key)


async def _paging(limit: Annotated[int, Query(ge=1, le=200)] = 50, cursor: str | None = None) -> Paging:
    return Paging(limit, cursor)


Reading = Annotated[Call, Depends(_reading)]
Changing = Annotated[Call, Depends(_changing)]
Creating = Annotated[Call, Depends(_creating)]
Paged = Annotated[Paging, Depends(_paging)]


def api_router(path: str, tag: str, *checks: Any) -> APIRouter:
    """The bearer scheme is here for the OpenAPI document. `Service.admit` enforces it, for every path of the API."""
    problem = {"description": "A problem", "content": {PROBLEM_JSON: {"schema": Problem.model_json_schema()}}}
    return APIRouter(
        prefix=API_PREFIX + path,
        tags=[tag],
        dependencies=[Depends(HTTPBearer(auto_error=False)), *map(Depends, checks)],
        responses={"4XX": problem},
    )
