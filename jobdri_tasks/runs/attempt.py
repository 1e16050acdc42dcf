"""One try at one step of a claimed run, and what its outcome makes of the run."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from jobdri_tasks.db.database import UNAVAILABLE
from jobdri_tasks.db.leases import LeaseLost
from jobdri_tasks.failures import Code, Failure, Retry
from jobdri_tasks.llm.gate import HeldBack
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.runs import retry
from jobdri_tasks.runs.entrance import Claim, Entrance, Over
from jobdri_tasks.runs.models import Models
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import STEPS, Source, Status, Step
from jobdri_tasks.runs.steps import Steps
from jobdri_tasks.settings import Settings

# A step that kills its process, or whose outcome cannot be written, would otherwise run for ever. The limit is high
# because the other runs of a killed process are cut short too.
_MOST_CUT_SHORT = 8


@dataclass
class Attempt:
    """Changes the run in memory only. The engine writes it."""

    claim: Claim
    entrance: Entrance
    models: Models
    settings: Settings
    outcome: str = "done"  # or `wait`, `retry`, `failed`, `stopped`
    code: str | None = None
    began_at: float = field(default_factory=time.time)
    _totals: Counter[str] = field(default_factory=Counter)

    def make(self) -> None:
        run, step = self.claim.run, self.claim.run.step
        try:
            self._go_to(self._work())
        except Over as over:
            self.outcome, self.code = "stopped", over.code.name if over.code else None
            self._end(over.status, self.code)
        except Postponed as postponed:
            self._wait("wait", postponed.why, postponed.delay_s)
        except Failure as failure:
            self._fail(failure)
        except (LeaseLost, *UNAVAILABLE):
            raise
        except Exception as error:
            logs.error("worker.task.crashed", errorCode=Code.INTERNAL_ERROR.name, exception=logs.describe(error))
            if step is Step.DELIVER and run.failure:  # nothing is left to fall back on, so the report is tried again
                self._wait("wait", Code.INTERNAL_ERROR.name, retry.backoff_s(run.tries, 1, 60))
            else:
                self._fail(Failure(Code.INTERNAL_ERROR))
        self._record(step)

    def _work(self) -> Step | None:
        run = self.claim.run
        if run.tries > _MOST_CUT_SHORT and not run.failure and self._tries_cut_short() >= _MOST_CUT_SHORT:
            raise Failure(Code.INTERNAL_CUT_SHORT)
        if run.step is Step.INTAKE:
            return self.entrance.intake(self.claim)
        if run.step is Step.DELIVER:
            return self.entrance.deliver(self.claim)
        model = self.models.for_step(run, allows_fallback=self.entrance.allows_fallback)
        self._totals = model.accounts.totals
        if run.failing_since:  # a run that would be held back again need not bother its entrance
            model.gate.admit([], yields=model.yields)
        with ExitStack() as stack:
            if run.source is Source.SPRING:
                metrics.INFLIGHT.add(1, run.kind.label)
                stack.callback(metrics.INFLIGHT.add, -1, run.kind.label)
            self.entrance.before_spending(run)
            return Steps(run, self.entrance, model, self.settings).take()

    def _go_to(self, step: Step | None) -> None:
        run = self.claim.run
        if step is None and run.step is Step.DELIVER:
            failed = Status.CANCELLED if run.failure is Code.CANCELLED else Status.FAILED
            self._end(failed if run.failure else Status.SUCCEEDED, run.error_code)
            return
        order = STEPS[run.kind]
        run.step = step or order[order.index(run.step) + 1]
        run.tries, run.failing_since, run.due_at = 0, None, time.time()

    def _wait(self, outcome: str, code: str, delay_s: float) -> None:
        self.outcome, self.code = outcome, code
        self.claim.run.status, self.claim.run.due_at = Status.RETRYING, time.time() + delay_s

    def _fail(self, failure: Failure) -> None:
        run, code, attempted = self.claim.run, failure.code, not isinstance(failure, HeldBack)
        run.failing_since = run.failing_since or self.began_at
        run_left_s = run.failing_since + self.settings.outage_limit_s - time.time()
        outage_left_s = self.models.outage_left_s(run)
        delay_s = retry.delay_s(failure, run, attempted=attempted, run_left_s=run_left_s, outage_left_s=outage_left_s)
        if delay_s is None:
            self.outcome, self.code = "failed", code.name
            run.error_code, run.outcome = code.name, None
            if code.retry is not Retry.NEVER:
                run.retry_count = run.max_retries + 1  # how Spring's side reads that the budget is spent
            self._go_to(Step.DELIVER)
            return
        self._wait("retry" if attempted else "wait", code.name, delay_s)
        if attempted:
            run.retry_count = min(run.retry_count + 1, run.max_retries)
            run.heartbeat_at = run.heartbeat_at and time.time()  # which tells Spring the new count
            metrics.RETRIES.add(run.kind.label, metrics.reason(code))
            metrics.PROCESSING.observe(time.time() - self.began_at, run.kind.label, "retry")
            logs.warning(
                "worker.task.retry", errorCode=code.name, failureReason=code.reason, retryCount=run.retry_count
            )

    def _end(self, status: Status, error_code: str | None) -> None:
        run = self.claim.run
        run.status, run.error_code, run.finished_at, run.heartbeat_at = status, error_code, time.time(), None
        if status is Status.SUCCEEDED and not self.entrance.keeps_text:
            run.input, run.work = None, {}

    def _unsettled(self) -> list[dict[str, Any]]:
        """The timeline's waits and retries since a step last ended."""
        return list(takewhile(lambda entry: entry["outcome"] in ("wait", "retry"), reversed(self.claim.run.timeline)))

    def _tries_cut_short(self) -> int:
        """Earlier claims of this step that left no trace in the timeline."""
        return self.claim.run.tries - 1 - int(sum(entry["tries"] for entry in self._unsettled()))

    def _record(self, step: Step) -> None:
        """Waits and retries of one kind share an entry, which keeps the timeline short."""
        kind = {"step": step.value, "outcome": self.outcome, "code": self.code}
        entry = next((entry for entry in self._unsettled() if kind.items() <= entry.items()), None)
        if entry is None:
            entry = {**kind, "at": round(self.began_at, 3), "workerId": logs.WORKER_ID}
            self.claim.run.timeline.append(entry)
        for name, amount in {"tries": 1, "seconds": time.time() - self.began_at, **+self._totals}.items():
            entry[name] = round(entry.get(name, 0) + amount, 8)
