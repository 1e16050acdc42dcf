"""What a command writes beside its change, in the same transaction: an audit row and events. Neither holds text."""

import getpass
import os
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from jobdri_tasks.observe import tracing
from jobdri_tasks.review.tables import audit_events, events

PAYLOAD_VERSION = 1
OWNER_PREFIX = "company:"


class ActorType(StrEnum):
    API_KEY = "API_KEY"
    APPLICANT = "APPLICANT"
    OPERATOR = "OPERATOR"
    SYSTEM = "SYSTEM"


class Aggregate(StrEnum):
    RUN = "AiRun"
    TASK = "Task"
    EVENT = "Event"
    KEY = "ApiKey"


class Event(StrEnum):
    RUN_REQUESTED = "AiRunRequested"
    RUN_SUCCEEDED = "AiRunSucceeded"
    RUN_FAILED = "AiRunFailed"
    CANDIDATE_ACCEPTED = "TaskCandidateAccepted"
    STATUS_CHANGED = "TaskStatusChanged"
    APPROVED = "TaskApproved"
    REJECTED = "TaskRejected"
    LINK_ISSUED = "WorkerLinkIssued"
    RESPONDED = "WorkerResponded"
    EVIDENCE_ATTACHED = "EvidenceAttached"
    COMPLETED = "TaskCompleted"


class Publication(StrEnum):
    PENDING = "PENDING"
    PROCESSING = "PROCESSING"
    RETRY_WAIT = "RETRY_WAIT"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"


def operator() -> str:
    """Who is at the shell, for the audit trail."""
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return f"uid {os.getuid()}"


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass(frozen=True)
class Actor:
    company_id: str
    type: ActorType
    ref: str
    request_id: str = field(default_factory=new_id)

    @property
    def owner(self) -> str:
        """The `owner` of the company's runs."""
        return OWNER_PREFIX + self.company_id


class Subject(NamedTuple):
    """What a command acted on, as the command left it."""

    type: Aggregate
    id: str
    status: str
    version: int | None = None


def audit(connection: sa.Connection, actor: Actor, action: str, subject: Subject, **details: Any) -> None:
    own = {
        "action": action,
        "trace_id": tracing.trace_id(tracing.current()),
        "details": {"status": subject.status, "version": subject.version, **details},
    }
    connection.execute(audit_events.insert(), _shared(actor, subject) | own)


def emit(connection: sa.Connection, actor: Actor, event: Event, subject: Subject, **ids: str) -> None:
    id_name = "aiRunId" if subject.type is Aggregate.RUN else "taskId"
    own = {
        "type": event,
        "aggregate_status": subject.status,
        "traceparent": tracing.current(),
        "payload": {id_name: subject.id, "version": subject.version, **ids},
        "payload_version": PAYLOAD_VERSION,
        "status": Publication.PENDING,
        "due_at": time.time(),
        **dict.fromkeys(["attempts", "fence", "lease_until"], 0),
    }
    connection.execute(events.insert(), _shared(actor, subject) | own)


def _shared(actor: Actor, subject: Subject) -> dict[str, Any]:
    return {
        "id": new_id(),
        "created_at": time.time(),
        "company_id": actor.company_id,
        "aggregate_type": subject.type,
        "aggregate_id": subject.id,
        "actor_type": actor.type,
        "actor_ref": actor.ref,
        "request_id": actor.request_id,
    }
