"""One Spring task, as a run sees it: calls about it, with Spring's answers turned into the engine's terms."""

import time
from functools import cached_property
from typing import Any

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.observe import logs
from jobdri_tasks.runs.entrance import Over
from jobdri_tasks.runs.retry import Postponed, backoff_s
from jobdri_tasks.runs.run import Kind, Run, Status, Step
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.client import Refused, Spring, Unavailable
from jobdri_tasks.spring.messages import Message, Origin

# A quarter or less of the time after which Spring fails a RUNNING task, so that an outage fits in the rest.
HEARTBEAT_EVERY_S = {Kind.POSTING: 15, Kind.ANALYSIS: 120}
_INTAKE_RETRY_S = 2  # a posting that has not been reported as running dies after 30 s
_UNSEEN_AT_MOST_S = 40  # and one that has, after 60 s of silence
_ENDINGS = {
    "SUCCEEDED": (Status.SUCCEEDED, None),
    "CANCELLED": (Status.CANCELLED, Code.CANCELLED),
    "FAILED": (Status.FAILED, Code.SPRING_TASK_CLOSED),
}


class Task:
    def __init__(self, spring: Spring, settings: Settings, run: Run) -> None:
        self.spring, self._settings, self.run = spring, settings, run

    @cached_property
    def origin(self) -> Origin:
        return Origin.unpack(self.run.input)

    @property
    def message(self) -> Message:
        return self.origin.message

    @property
    def ids(self) -> dict[str, Any]:
        """How Spring's calls name an analysis, besides its task."""
        return {"userId": self.message.user_id, "mockApplyId": self.message.mock_apply_id}

    @property
    def queue_latency_ms(self) -> int:
        submitted_at = self.message.submitted_at
        return max(round((self.run.started_at - submitted_at.timestamp()) * 1000), 0) if submitted_at else 0

    @property
    def is_past_deadline(self) -> bool:
        return time.time() - self.run.started_at > self._settings.spring_job_deadline_seconds

    def request(self, endpoint: str, body: Any = None) -> Any:
        """The bare call, which raises `Unavailable` or `Refused`."""
        return self.spring.call(self.run.kind, endpoint, str(self.run.task_id), body, self.run.request_id)

    def call(self, endpoint: str, body: Any = None, *, if_refused: Code = Code.SPRING_REFUSED) -> Any:
        """Raises `Postponed` during an outage, `Over` if the task has ended, and otherwise `Failure` when refused."""
        try:
            return self.request(endpoint, body)
        except (Unavailable, Refused) as error:
            raise self.meaning(error, if_refused, asks_why=endpoint != "task_status") from None

    def meaning(
        self, error: Unavailable | Refused, if_refused: Code = Code.SPRING_REFUSED, *, asks_why: bool = True
    ) -> Exception:
        if isinstance(error, Unavailable):
            first_s = self._settings.app_worker_api_retry_base_delay_millis / 1000
            longest_s = self._settings.app_worker_api_retry_max_delay_millis / 1000
            if self.run.step is Step.INTAKE:
                longest_s = min(longest_s, _INTAKE_RETRY_S)
            return Postponed(error.code, backoff_s(self.run.tries, first_s, longest_s))
        if error.is_unknown_task:
            return Over(Status.CANCELLED, Code.SPRING_TASK_UNKNOWN)
        if asks_why:  # a cancelled or expired task is refused like bad content
            self._read_status()
        return Failure(Code.SPRING_NO_CREDIT if error.code == "CREDIT_4021" else if_refused)

    def require_live(self) -> dict[str, Any]:
        """The task's status, or `Over`.

        Reading it expires a posting whose heartbeat is overdue, as after an outage. So then a heartbeat goes first.
        """
        now, run = time.time(), self.run
        is_overdue = run.kind is Kind.POSTING and now - run.work.get("liveAt", now) > _UNSEEN_AT_MOST_S
        if is_overdue and not self.is_past_deadline:
            self.report_running()
        return self._read_status()

    def _read_status(self) -> dict[str, Any]:
        status: dict[str, Any] = self.call("task_status")
        if status["status"] in _ENDINGS:
            raise Over(*_ENDINGS[status["status"]])
        self.run.work["liveAt"] = time.time()
        return status

    def context(self) -> Any:
        """Of an analysis. The first call reserves the user's credit."""
        return self.call("context", {"taskId": self.run.task_id, **self.ids})

    def report_running(self) -> None:
        """Also the heartbeat, and how a retry count is told. `/retry` can expire a task, so it is never sent."""
        body: dict[str, Any] = {"workerId": logs.WORKER_ID, "retryCount": self.run.retry_count}
        if self.run.step is Step.INTAKE and self.message.submitted_at:
            body["submittedAt"] = self.message.submitted_at.isoformat()
        self.call("running", body)
        self.run.heartbeat_at = time.time() + HEARTBEAT_EVERY_S[self.run.kind]
