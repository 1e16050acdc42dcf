"""Tells Spring a run's outcome. Every part is safe to repeat, and is repeated until the task is over there."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jobdri_tasks.broker.dead_letters import DeadLetters
from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.observe import logs
from jobdri_tasks.postings.fields import padded
from jobdri_tasks.runs.entrance import Claim, Over
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import STEPS, Kind, Status, Step
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.client import FINALIZE_STARTS_WITHIN_S, Refused, Unavailable
from jobdri_tasks.spring.task import Task

_NOT_SAVED = "직무 분류의 신뢰도가 낮아 공고를 저장하지 않았습니다. 내용을 확인한 뒤 다시 등록해 주세요."
_ANALYSIS, _FINALIZE, _UNSAVED = "ANALYSIS_COMPLETE", "JOB_POSTING_FINALIZE", "JOB_POSTING_COMPLETE"
_MOST_REUSED_ERRORS = 3


def for_spring(extracted: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Some builds refuse the skills and the deadline as unknown fields."""
    unknown = () if settings.spring_accepts_skills_and_deadline else ("requiredSkills", "deadlineAt")
    return {name: value for name, value in extracted.items() if name not in unknown}


@dataclass
class Delivery:
    claim: Claim
    task: Task
    settings: Settings
    dead_letters: DeadLetters

    def make(self) -> Step | None:
        run = self.claim.run
        kind, payload = ("FAILURE_REPORT", {}) if run.failure else self._payload()
        is_recovery = run.tries > 1 or "spooled" in run.work
        with logs.context(deliveryKind=kind):
            logs.info("worker.delivery.started")
            try:
                if run.failure:
                    self._report(run.failure)
                else:
                    self._hand_over(kind, payload, is_recovery)
            except Postponed as postponed:
                logs.warning("worker.delivery.deferred", errorCode=postponed.why)
                raise
            except Failure:
                if not self._is_from_spring:
                    raise
                del run.work["reused"]  # that Spring stores a result is no proof that it will take it
                return STEPS[run.kind][1]
            logs.info("worker.delivery.completed")
            if is_recovery:
                logs.info("worker.recovery.replayed")
        return None

    @property
    def _is_from_spring(self) -> bool:
        """Whether the result is one that Spring stored earlier, which this run could compute afresh."""
        return "reused" in self.claim.run.work and "spooled" not in self.claim.run.work

    def _payload(self) -> tuple[str, dict[str, Any]]:
        run = self.claim.run
        if reused := run.work.get("reused"):
            return reused["kind"], reused["payload"]
        result = run.work["result"]
        if run.kind is Kind.ANALYSIS:
            return _ANALYSIS, {**self.task.ids, "llmResponse": result}
        ingest = result | {"extracted": for_spring(result["extracted"], self.settings)}
        if ingest["generated"] is None:
            return _UNSAVED, {"savedToDatabase": False, "message": _NOT_SAVED, **ingest, "saved": None}
        return _FINALIZE, {"taskId": run.task_id, "userId": self.task.message.user_id, **ingest}

    def _hand_over(self, kind: str, payload: dict[str, Any], is_recovery: bool) -> None:
        task, work = self.task, self.claim.run.work
        if is_recovery:  # the last try may have worked, with only its reply lost
            task.require_live()
        if kind == _ANALYSIS and self._is_from_spring:  # `/complete` fails for good on a task with no frozen context
            task.context()
        try:
            self._send(kind, payload, is_new="reused" not in work)
        except Postponed as postponed:
            # Spring answers some bad content with 500, such as a title that is too long, and is well otherwise.
            if self._is_from_spring and postponed.why == "SPRING_HTTP_500":
                work["reusedErrors"] = work.get("reusedErrors", 0) + 1
                if work["reusedErrors"] >= _MOST_REUSED_ERRORS:
                    raise Failure(Code.SPRING_REFUSED) from None
            raise

    def _send(self, kind: str, payload: dict[str, Any], *, is_new: bool) -> None:
        task = self.task
        if kind == _ANALYSIS:
            # `/complete` stores the result too. While calls queue for Spring it is tried alone, once.
            if is_new and (self.claim.run.tries > 1 or not task.spring.is_busy):
                task.call("result", payload)
            task.call("complete", {"workerId": logs.WORKER_ID, "queueLatencyMillis": task.queue_latency_ms, **payload})
        elif kind == _FINALIZE:
            self._await_earlier_finalize()
            try:
                self._finalize(payload, is_new)
            except Failure:  # some builds refuse a posting with no duties or no requirements
                longer = payload | {part: padded(payload.get(part) or {}) for part in ("extracted", "generated")}
                if longer == payload:
                    raise
                self._finalize(longer, is_new)
        else:  # `/result` must not come first here: it would make Spring refuse this
            task.call("complete", payload)

    def _await_earlier_finalize(self) -> None:
        run = self.claim.run
        unknown_until = (
            run.started_at + self.settings.spring_timeout_seconds if run.work.get("lostDuring") == Step.DELIVER else 0
        )
        if (left_s := run.work.get("finalizingUntil", unknown_until) - time.time()) > 0:
            raise Postponed("SPRING_MAY_BE_FINALIZING", min(left_s, 4))

    def _finalize(self, payload: dict[str, Any], is_new: bool) -> None:
        """Spring takes no lock here, so two calls at once save two postings.

        The fenced note proves that the lease is still ours, and keeps a successor away while the call may be running.
        """
        if is_new:
            self.task.call("result", {"userId": payload["userId"], "result": payload})
        patience_s, work = self.settings.spring_timeout_seconds, self.claim.run.work
        self.claim.note({"finalizingUntil": time.time() + FINALIZE_STARTS_WITHIN_S + patience_s})
        try:
            self.task.request("finalize", payload)
        except (Unavailable, Refused) as error:
            may_be_running = isinstance(error, Unavailable) and error.may_be_running
            work["finalizingUntil"] = time.time() + patience_s if may_be_running else 0
            raise self.task.meaning(error) from None

    def _report(self, code: Code) -> None:
        run, origin = self.claim.run, self.task.origin
        is_reported = "deadLettering" in run.work  # and by now the user may have reopened the task
        if not is_reported:
            self._fail_task(code)
        if code is not Code.CANCELLED:
            self.claim.note({"deadLettering": True})
            self.dead_letters.publish(run, origin.body, origin.headers, unless_there=is_reported)

    def _fail_task(self, code: Code) -> None:
        run, task = self.claim.run, self.task
        body = {
            "errorMessage": code.message,
            "failureReason": code.reason,
            "retryCount": run.retry_count,
            "workerId": logs.WORKER_ID,
            "queueLatencyMillis": task.queue_latency_ms,
        }
        try:
            with suppress(Failure):  # a refused report will never be taken; Spring's timeout refunds the user instead
                task.require_live()
                task.call("failed", body)
        except Over as over:
            if over.status is not Status.FAILED:  # FAILED may be an earlier try's doing, with its dead letter still due
                raise
