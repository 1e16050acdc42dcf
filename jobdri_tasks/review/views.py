"""What a client is answered."""

from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, Field

from jobdri_tasks.analysis.values import Analysis
from jobdri_tasks.postings.values import Ingest
from jobdri_tasks.review.journal import ActorType, Aggregate, Event, Publication
from jobdri_tasks.review.states import CandidateStatus, TaskKind, TaskStatus
from jobdri_tasks.review.values import Content, Value
from jobdri_tasks.runs.run import Kind, Status

T = TypeVar("T")
Moment = Annotated[datetime, BeforeValidator(lambda epoch_s: datetime.fromtimestamp(epoch_s, UTC))]


class Page(Value, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page; null on the last")


class Accepted(Value):
    ai_run_id: str
    request_id: str
    trace_id: str
    status: Status
    version: int


class RunSummary(Accepted):
    type: Kind
    outcome: str | None = Field(description="COMPLETED or LOW_CONFIDENCE, once the run has succeeded")
    error_code: str | None
    retry_count: int
    created_at: Moment
    finished_at: Moment | None


class CandidateView(Content):
    candidate_id: str
    type: TaskKind
    status: CandidateStatus
    task_id: str | None


class RunView(RunSummary):
    result: Analysis | Ingest | None
    candidates: list[CandidateView]


class Decided(Value):
    ai_run_id: str
    version: int
    task_ids: list[str]


class TaskSummary(Value):
    task_id: str
    ai_run_id: str
    candidate_id: str
    type: TaskKind
    status: TaskStatus
    version: int
    title: str
    posting_id: str | None = Field(description="Set once a posting draft is completed")
    ready_to_complete: bool = Field(description="The completion guard's last verdict, a moment behind the task")
    link_expires_at: Moment | None
    created_at: Moment
    updated_at: Moment


class EvidenceView(Value):
    evidence_id: str
    task_id: str
    version: int = Field(description="The task's version once this was attached")
    answer: str
    characters: int
    actor_type: ActorType
    created_at: Moment


class TaskView(TaskSummary, Content):
    evidence: list[EvidenceView] = Field(description="The latest revised answers, newest first")


class LinkView(Value):
    url: str
    expires_at: Moment
    link_id: str
    task_id: str
    status: TaskStatus
    version: int


class ActivityView(Value):
    event_id: str
    event_type: Event
    status: str
    version: int
    actor_type: ActorType
    actor_ref: str
    occurred_at: Moment


class _Recorded(Value):
    aggregate_type: Aggregate
    aggregate_id: str
    company_id: str
    actor_type: ActorType
    actor_ref: str
    request_id: str
    trace_id: str
    occurred_at: Moment


class AuditView(_Recorded):
    audit_event_id: str
    action: str
    details: dict[str, Any]


class EventView(_Recorded):
    """The envelope, and the state of its publication."""

    event_id: str
    event_type: Event
    payload_version: int
    payload: dict[str, str | int]
    status: Publication
    attempts: int
    last_error_code: str | None
    finished_at: Moment | None
