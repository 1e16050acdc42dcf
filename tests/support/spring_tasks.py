"""Spring's task row: its states, its credit, its clocks and its stored result."""

import json
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

ANALYSIS, POSTING = "ANALYSIS", "JOB_POSTING_INGEST"
CODES = {400: "REQ_4002", 402: "CREDIT_4021", 403: "AUTH_4031", 500: "SERVER_5001", 503: "SERVER_5031"}


class Refusal(Exception):
    def __init__(self, status, error, code=None):
        self.status = status
        self.body = {
            "isSuccess": False,
            "code": code or CODES.get(status, "SERVER_5001"),
            "message": "요청을 처리할 수 없습니다.",
            "result": None,
            "error": error,
        }


def length(text):
    """As Java counts it, in UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_column(text, limit=None):
    if text is None or "\0" in text or (limit and length(text) > limit):
        raise Refusal(500, "could not execute statement")


def local_time(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat()


@dataclass(eq=False)
class Task:
    """`message` is the body that Spring publishes. Times are epoch seconds."""

    message: dict
    context: dict | None = None  # an analysis's letter and posting
    status: str = "PENDING"
    failure_reason: str | None = None
    error: str | None = None
    worker_id: str | None = None
    retry_count: int = 0
    queue_latency_millis: int | None = None
    submitted_at: float = field(default_factory=time.time)
    started_at: float | None = None
    ended_at: float | None = None
    credit: str | None = None  # RESERVED, CONFIRMED or REFUNDED
    credits_reserved: int = 0
    frozen: bool = False
    stored: dict | None = None  # as GET /result shows it
    sent: dict | None = None  # the body that completed the task
    result: dict | None = None  # the saved analysis, after Spring's filters, or the ingest response
    postings: list = field(default_factory=list)  # every posting that finalize created
    notifications: list = field(default_factory=list)  # each end that the user was told of
    finalizing: int = 0

    @property
    def id(self):
        return self.message["taskId"]

    @property
    def type(self):
        return self.message["taskType"]

    @property
    def live(self):
        return self.status in ("PENDING", "RUNNING")

    def succeed(self, sent, result):
        self.sent, self.result, self.failure_reason, self.error = sent, result, None, None
        self.stored["status"] = "DELIVERED"
        self.credit = "CONFIRMED" if self.credit else None
        self.notifications.append("SUCCEEDED")
        self._end("SUCCEEDED")

    def fail(self, reason, error="작업에 실패했습니다."):
        if self.live:
            self.failure_reason, self.error = reason, error
            self._refund()
            self.notifications.append("FAILED")
            self._end("FAILED")

    def retry(self):
        """Past the limit the task fails with no refund and no notification."""
        attempts_allowed = self.message["maxRetryCount"] + (self.type == ANALYSIS)
        if self.retry_count >= attempts_allowed:
            self._end("FAILED")
        else:
            self.status = "PENDING"

    def cancel(self):
        """The user cancels. The worker is not told."""
        if self.live:
            self._refund()
            self._end("CANCELLED")

    def reopen(self):
        """The user submits a failed task again: the same task id, in a new message."""
        assert self.status == "FAILED"
        self.submitted_at = time.time()
        self.message = self.message | {"messageId": str(uuid.uuid4()), "submittedAt": self.submitted_at}
        self.failure_reason = self.error = self.started_at = self.ended_at = None
        self.retry_count, self.frozen, self.status = 0, False, "PENDING"
        return self

    def expire(self, timeouts):
        if not self.live:
            return
        since = self.submitted_at if self.status == "PENDING" else self.started_at
        if time.time() - since >= timeouts[self.type, self.status]:
            running_reason = "INTERNAL_ERROR" if self.type == ANALYSIS else "WORKER_TIMEOUT"
            self.fail("QUEUE_TIMEOUT" if self.status == "PENDING" else running_reason, "시간이 초과되었습니다.")

    def store(self, kind, payload):
        if self.status == "CANCELLED":
            raise Refusal(400, "취소된 작업입니다.")
        if self.stored and self.stored["taskType"] != kind:
            raise Refusal(400, "저장된 결과의 작업 유형이 다릅니다.")
        now = local_time(time.time())
        first = {"taskId": self.id, "taskType": kind, "attemptCount": 0, "lastError": None, "createdAt": now}
        self.stored = (self.stored or first) | {
            "status": "GENERATED",
            "resultPayload": json.dumps(payload, ensure_ascii=False),
            "updatedAt": now,
        }

    def view(self):
        cancelled = self.status == "CANCELLED"
        return {
            "taskId": self.id,
            **({"mockApplyId": self.message["mockApplyId"]} if self.type == ANALYSIS else {}),
            "status": self.status,
            "message": "작업 상태입니다.",
            "error": self.error,
            "failureReason": self.failure_reason,
            "workerId": self.worker_id,
            "retryCount": self.retry_count,
            "maxRetryCount": self.message["maxRetryCount"],
            "queueLatencyMillis": self.queue_latency_millis,
            "createdAt": local_time(self.submitted_at),
            "submittedAt": local_time(self.submitted_at),
            "lastAttemptAt": local_time(self.started_at),
            "startedAt": local_time(self.started_at),
            "completedAt": local_time(self.ended_at),
            "cancelRequested": cancelled,
            "cancelledAt": local_time(self.ended_at) if cancelled else None,
            "currentStep": self.status,
            "progressPercent": 0 if self.live else 100,
            "estimatedRemainingSeconds": None,
            "steps": [],
            "result": self.result if self.type == POSTING else None,
        }

    def _refund(self):
        if self.credit == "RESERVED":
            self.credit = "REFUNDED"

    def _end(self, status):
        self.ended_at = time.time()
        self.status = status  # last, since tests watch it from another thread
