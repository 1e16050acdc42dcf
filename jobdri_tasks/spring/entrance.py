"""Runs that come from Spring's queues: their intake, and their input."""

import json
import time
from contextlib import suppress

from pydantic import ValidationError

from jobdri_tasks.analysis.values import Context
from jobdri_tasks.broker.dead_letters import DeadLetters
from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.postings.values import Candidate, Extracted
from jobdri_tasks.runs.entrance import Claim, Entrance, Over
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import STEPS, Kind, Reused, Run, Status, Step
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.client import Refused, Spring, Unavailable
from jobdri_tasks.spring.delivery import Delivery, for_spring
from jobdri_tasks.spring.task import Task

_STATUS_READ_IS_SAFE_S = 15  # reading the status expires a posting that has been PENDING for 30 s
# Spring itself refuses the context of a cancelled analysis, whereas nothing else would stop a cancelled posting.
_STATUS_IS_FRESH_S = {Kind.ANALYSIS: 10, Kind.POSTING: 1}
_BEHIND_AFTER_S = {Kind.ANALYSIS: 30, Kind.POSTING: 8}  # a quarter of the time that Spring lets a job wait for intake
_DELIVERY_YIELDS_S = 0.5  # which still lets a process deliver 30 results a second


class SpringEntrance(Entrance):
    keeps_text = False

    def __init__(self, settings: Settings, spring: Spring, dead_letters: DeadLetters) -> None:
        self._settings, self._spring, self._dead_letters = settings, spring, dead_letters
        self._behind_until = 0.0

    def task(self, run: Run) -> Task:
        return Task(self._spring, self._settings, run)

    def intake(self, claim: Claim) -> Step | None:
        run, task = claim.run, self.task(claim.run)
        if run.tries == 1:
            logs.info("worker.task.started", queueLatencyMillis=task.queue_latency_ms)
            metrics.QUEUE_WAIT.observe(task.queue_latency_ms / 1000, run.kind.label)
        submitted_at = task.message.submitted_at
        age_s = time.time() - submitted_at.timestamp() if submitted_at else 0
        if age_s > _BEHIND_AFTER_S[run.kind]:
            self._behind_until = time.time() + 1
        reports_first = run.kind is Kind.POSTING and age_s > _STATUS_READ_IS_SAFE_S
        if reports_first:
            task.report_running()
        try:
            status = task.require_live()
        except Over as over:
            if over.status is not Status.FAILED or "lostDuring" not in run.work:
                raise
            run.work["deadLettering"] = True  # the lost row may have been between `/failed` and its dead letter
            raise Failure(Code.SPRING_TASK_CLOSED) from None
        if not reports_first:
            task.report_running()
        was_touched = status["status"] == "RUNNING" or status.get("workerId") or run.retry_count or claim.is_redelivered
        if was_touched and (stored := self._stored_result(task)):
            logs.info("worker.task.reused")
            run.work["reused"] = stored
            return Step.DELIVER
        if run.kind is Kind.ANALYSIS and age_s * 1000 > self._settings.app_worker_analysis_queue_timeout_millis:
            raise Failure(Code.QUEUE_TIMEOUT)
        return None

    @staticmethod
    def _stored_result(task: Task) -> Reused | None:
        try:
            stored = task.request("task_result")
            return {"kind": stored["taskType"], "payload": dict(json.loads(stored["resultPayload"]))}
        except Unavailable as error:
            raise task.meaning(error) from None
        except (Refused, ValueError, TypeError, KeyError):
            return None

    def before_spending(self, run: Run) -> None:
        """Stops a cancelled task. Right after intake, the status that intake read will do."""
        task, is_first = self.task(run), run.step is STEPS[run.kind][1] and run.tries == 1
        if not is_first or time.time() - run.work.get("liveAt", 0) > _STATUS_IS_FRESH_S[run.kind]:
            task.require_live()
        if task.is_past_deadline:
            raise Failure(Code.QUEUE_TIMEOUT)

    def context(self, run: Run) -> Context:
        """Spring freezes it on the first call, so it need not be stored here."""
        try:
            return Context.model_validate(self.task(run).context())
        except ValidationError:
            raise Failure(Code.SPRING_REFUSED) from None

    def posting(self, run: Run) -> tuple[str, list[str]]:
        task = self.task(run)
        message, urls = task.message, []
        if message.image_object_key or message.image_object_keys:
            keys = {"imageObjectKey": message.image_object_key, "imageObjectKeys": message.image_object_keys}
            body = {"userId": message.user_id} | {name: key for name, key in keys.items() if key}
            images = task.call("context", body, if_refused=Code.INPUT_BAD_IMAGE)
            urls = [url for url in images.get("imageUrls") or [images.get("imageUrl")] if url]
        return message.raw_text or "", urls

    def candidates(self, run: Run, extracted: Extracted) -> list[Candidate]:
        found = self.task(run).call("candidates", for_spring(extracted.wire(), self._settings))
        return [Candidate.model_validate(candidate) for candidate in found or ()]

    def deliver(self, claim: Claim) -> Step | None:
        """Yields to an intake that is behind: a result can wait, but Spring fails a job that stays PENDING."""
        if time.time() < self._behind_until:
            time.sleep(_DELIVERY_YIELDS_S)
        return Delivery(claim, self.task(claim.run), self._settings, self._dead_letters).make()

    def is_wanted_again(self, finished: Run, arrived: Run, step: Step) -> bool:
        """Spring reopens a task under a new message id, and an operator replays a dead letter under the old one."""
        is_replay = step is Step.INTAKE and finished.status is not Status.SUCCEEDED
        if not is_replay and arrived.message_id == finished.message_id:
            return False
        try:
            self.task(arrived).require_live()
        except (Over, Failure):
            return False
        return True

    def keep_alive(self, run: Run) -> None:
        if run.kind is Kind.POSTING and (run.heartbeat_at or 0) <= time.time():
            with suppress(Postponed, Over, Failure):
                self.task(run).report_running()
