"""A run: one posting ingest or one analysis, whichever way it came in."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypedDict

from jobdri_tasks.failures import Code
from jobdri_tasks.observe import tracing
from jobdri_tasks.settings import Settings


class Kind(StrEnum):
    ANALYSIS = "ANALYSIS"
    POSTING = "JOB_POSTING_INGEST"

    @property
    def label(self) -> str:
        """The `task_type` of metrics."""
        return "analysis" if self is Kind.ANALYSIS else "jobposting"

    def model(self, settings: Settings) -> str:
        return settings.openai_analysis_model if self is Kind.ANALYSIS else settings.openai_job_posting_model

    def max_retries(self, settings: Settings) -> int:
        """The retry limit of a job that brings none of its own."""
        return (
            settings.app_worker_analysis_max_retry_count if self is Kind.ANALYSIS else settings.worker_max_retry_count
        )


class Source(StrEnum):
    SPRING = "spring"
    HTTP = "http"
    SHELL = "shell"


class Status(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    RETRYING = "RETRYING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


class Step(StrEnum):
    INTAKE = "intake"
    ANALYSE = "analyse"
    EXTRACT = "extract"
    CLASSIFY = "classify"
    GENERATE = "generate"
    DELIVER = "deliver"


STEPS = {
    Kind.ANALYSIS: (Step.INTAKE, Step.ANALYSE, Step.DELIVER),
    Kind.POSTING: (Step.INTAKE, Step.EXTRACT, Step.CLASSIFY, Step.GENERATE, Step.DELIVER),
}


class Reused(TypedDict):
    """A result that this run did not compute: one that Spring stores, or one from a spool file."""

    kind: str
    payload: dict[str, Any]


class Work(TypedDict, total=False):
    """What a run's steps leave for later ones. It is stored as JSON, under these names."""

    extracted: dict[str, Any]  # a posting, from `extract` until `classify`
    result: dict[str, Any]
    repaired: dict[str, int]  # by kind of item
    left_out: dict[str, int]
    # The rest is for Spring's runs only.
    liveAt: float  # when the task was last seen to be live
    reused: Reused
    reusedErrors: int  # how often Spring answered that result with 500
    spooled: bool  # the result is from a file, and there is no input to compute it from
    lostDuring: Step | None  # the row was lost while this step may have been making a call
    finalizingUntil: float  # until when a call that saves the posting may be running
    deadLettering: bool  # the failure is reported, and its dead letter may be out


@dataclass(kw_only=True)
class Run:
    """A row of `runs`. Times are epoch seconds. Applicants' text is in `input` and `work`, and nowhere else."""

    id: str
    kind: Kind
    source: Source
    owner: str  # `user:ID` or `company:ID`; stored replies are never shared between owners
    max_retries: int
    input: Any = field(repr=False)  # in the entrance's own form
    work: Work = field(default_factory=Work, repr=False)
    task_id: str | None = None
    message_id: str | None = None
    request_id: str | None = None
    traceparent: str = field(default_factory=tracing.current)
    trace_id: str = ""

    status: Status = Status.QUEUED
    step: Step = Step.INTAKE
    outcome: str | None = None  # COMPLETED or LOW_CONFIDENCE
    error_code: str | None = None  # a final failure; on a live run, one that `deliver` has yet to report
    retry_count: int = 0
    tries: int = 0  # claims of the current step
    failing_since: float | None = None  # when the provider first held up the current step
    timeline: list[dict[str, Any]] = field(default_factory=list)
    version: int = 1

    fence: int = 0
    lease_until: float = 0
    due_at: float = field(default_factory=time.time)
    heartbeat_at: float | None = None  # when Spring next has to hear that the run is alive
    created_at: float = field(default_factory=time.time)
    started_at: float = field(default_factory=time.time)  # moves when the run is reopened
    finished_at: float | None = None

    def __post_init__(self) -> None:
        self.kind, self.source = Kind(self.kind), Source(self.source)
        self.status, self.step = Status(self.status), Step(self.step)
        self.trace_id = tracing.trace_id(self.traceparent)

    @property
    def failure(self) -> Code | None:
        return Code[self.error_code] if self.error_code else None

    def total(self, name: str) -> Any:
        """The sum over the timeline of `inputTokens`, `outputTokens`, `usd` or another count."""
        return sum(entry.get(name, 0) for entry in self.timeline)
