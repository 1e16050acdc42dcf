"""Spring's messages, as plain JSON or in Celery protocol 2."""

import base64
import json
import re
import uuid
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from jobdri_tasks.observe import tracing
from jobdri_tasks.runs.run import Kind, Run, Source
from jobdri_tasks.settings import Settings
from jobdri_tasks.wire import Wire

TASK_NAMES = {Kind.ANALYSIS: "jobdri.analysis.execute", Kind.POSTING: "jobdri.job_posting.ingest"}
MAX_MESSAGE_BYTES = 1_000_000
_RUN_IDS = uuid.UUID("5d0c6f0e-6d2b-4d0c-9a57-6a6f62647269")
_SAFE_ID = re.compile(r"[A-Za-z0-9_:-][A-Za-z0-9._:-]{0,63}")
_KEPT_HEADER_CHARS = 300
_NOT_KEPT = ("argsrepr", "kwargsrepr", "compression")  # the body is kept unpacked, and need not be kept twice


class Unusable(Exception):
    """Names what is wrong with a message, without quoting it."""


def _safe_or_none(value: object) -> object:
    return value if isinstance(value, str) and _SAFE_ID.fullmatch(value) else None


Int64 = Annotated[int, Field(ge=0, lt=2**63)]
Retries = Annotated[int, BeforeValidator(lambda value: value or 0), Field(ge=0, le=1000)]
OptionalId = Annotated[str | None, BeforeValidator(_safe_or_none)]  # these go into logs and headers
Instant = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Message(Wire):
    task_id: Annotated[str, Field(pattern=f"^{_SAFE_ID.pattern}$")]
    task_type: Kind
    user_id: Int64
    message_id: OptionalId = None
    request_id: OptionalId = None
    retry_count: Retries = 0
    max_retry_count: Retries = 0
    submitted_at: Instant | None = None
    mock_apply_id: Int64 | None = None
    raw_text: str | None = None
    image_object_key: str | None = None
    image_object_keys: list[str] | None = None

    @model_validator(mode="after")
    def _names_its_application(self) -> "Message":
        if self.task_type is Kind.ANALYSIS and self.mock_apply_id is None:
            raise ValueError("mockApplyId is missing")
        return self

    @cached_property
    def run_id(self) -> str:
        """One run per task, so that copies of a message meet at one row."""
        return str(uuid.uuid5(_RUN_IDS, f"{self.task_type} {self.task_id}"))


@dataclass(repr=False)
class Origin:
    """A message as it arrived. It is stored and travels with every step, for a new start or a dead letter."""

    body: bytes
    headers: dict[str, Any]
    reply_to: str | None = None  # set by a Celery client, which may be waiting for the result
    _packed: str = ""

    @classmethod
    def received(cls, body: bytes, headers: dict[str, Any], reply_to: str | None = None) -> "Origin":
        kept = {
            name: value
            for name, value in headers.items()
            if isinstance(value, str | int) and len(str(value)) <= _KEPT_HEADER_CHARS and name not in _NOT_KEPT
        }
        return cls(body, kept, reply_to)

    @staticmethod
    @lru_cache(maxsize=128)  # one step looks at it several times
    def unpack(packed: str) -> "Origin":
        envelope, _, body = zlib.decompress(base64.b64decode(packed)).partition(b"\n")
        headers, reply_to = json.loads(envelope)
        return Origin(body, headers, reply_to, packed)

    @staticmethod
    def readable(packed: str) -> "Origin | None":
        """Like `unpack`, but None for one that is damaged or holds no job."""
        try:
            origin = Origin.unpack(packed)
            return origin if origin.message else None
        except (ValueError, TypeError, zlib.error, Unusable):
            return None

    def pack(self) -> str:
        envelope = json.dumps([self.headers, self.reply_to]).encode()
        return base64.b64encode(zlib.compress(envelope + b"\n" + self.body, 1)).decode()

    @cached_property
    def message(self) -> Message:
        if len(self.body) > MAX_MESSAGE_BYTES:
            raise Unusable(f"the body is over {MAX_MESSAGE_BYTES} bytes")
        try:
            fields = json.loads(self.body)
        except (ValueError, RecursionError):
            raise Unusable("the body is not JSON") from None
        if "task" in self.headers:
            fields = self._only_argument(fields)
        try:
            message = Message.model_validate(fields)
        except ValidationError as error:
            problems = (
                f"{(e['loc'] or ['body'])[0]}: {e['msg'].removeprefix('Value error, ')}" for e in error.errors()
            )
            raise Unusable("; ".join(dict.fromkeys(problems))) from None
        if self.headers.get("task", TASK_NAMES[message.task_type]) != TASK_NAMES[message.task_type]:
            raise Unusable(f"a job of this taskType needs the task {TASK_NAMES[message.task_type]}")
        return message

    def _only_argument(self, body: Any) -> Any:
        match body:
            case [[argument], dict(kwargs), dict() | None as embed] if not kwargs and self.headers.get("id"):
                if any((embed or {}).values()):
                    raise Unusable("a chain, chord or callback cannot be started from this queue")
                return argument
        raise Unusable("a Celery message needs an id, and the job as its one positional argument")

    def new_run(self, settings: Settings) -> Run:
        message = self.message
        return Run(
            id=message.run_id,
            kind=message.task_type,
            source=Source.SPRING,
            owner=f"user:{message.user_id}",
            max_retries=message.max_retry_count or message.task_type.max_retries(settings),
            retry_count=message.retry_count,
            input=self._packed or self.pack(),
            task_id=message.task_id,
            message_id=message.message_id,
            request_id=message.request_id,
            traceparent=tracing.valid(self.headers.get("traceparent")) or tracing.current(),
        )
