"""Moves a run on by one step, for one message.

Until its run has finished, every message leads to exactly one more: for the next step, or for the same one later.
So the broker always holds a message for a live run, and copies of a message neither multiply nor do a step twice.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.db.leases import LEASE_S, LeaseLost, Leases
from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.runs import store
from jobdri_tasks.runs.attempt import Attempt
from jobdri_tasks.runs.entrance import Claim, Entrance
from jobdri_tasks.runs.models import Models
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import Run, Source, Status, Step
from jobdri_tasks.runs.store import runs
from jobdri_tasks.settings import Settings

_LOOK_AGAIN_S = 2
_DATABASE_RETRY_S = 4
# What a step may change, besides `input`, which it only ever clears.
_WRITTEN = (
    "status",
    "step",
    "work",
    "outcome",
    "error_code",
    "retry_count",
    "tries",
    "failing_since",
    "timeline",
    "due_at",
    "heartbeat_at",
    "finished_at",
)


@dataclass
class Next:
    """The message that follows. With no `step` there is none."""

    step: Step | None
    run: Run | None = None  # None only when it is the same step again, or no step
    delay_s: float = 0
    why: str = ""
    has_failed: bool = False  # in this very step


class Engine:
    def __init__(self, settings: Settings, db: Database, entrances: Mapping[Source, Entrance]) -> None:
        self.settings, self.db, self.entrances = settings, db, entrances
        self.models = Models(settings, db)
        self.leases = Leases(
            db,
            runs,
            # Not `store.LIVE`, whose index the planner could take for the key's equal, and then scan in a backlog.
            (sa.func.coalesce(runs.c.finished_at, 0) == 0) & (runs.c.step == sa.bindparam("wanted_step")),
            status=Status.RUNNING.value,
            tries=runs.c.tries + 1,
            version=runs.c.version + 1,
        )
        self._insert = db.hot(db.insert(runs).on_conflict_do_nothing().returning(runs.c.id))
        self._working: dict[int, Run] = {}

    def add(self, run: Run) -> bool:
        """Stores a new run. False if there already is one with its id."""
        return bool(self.db.execute(self._insert, vars(run)))

    def advance(
        self, run_id: str, step: Step, arrival: Callable[[], Run] | None = None, *, is_redelivered: bool = False
    ) -> Next:
        """Never raises. `arrival` builds the run afresh from a message that carries the whole job."""
        with logs.context(runId=run_id, step=step, redelivered=is_redelivered):
            try:
                run = self._claim(run_id, step, arrival)
                return (run and self._attempt(Claim(run, self.leases, is_redelivered))) or self._stand_down(
                    run_id, step, arrival and arrival(), is_redelivered
                )
            except Postponed as postponed:
                return Next(step, None, postponed.delay_s, postponed.why)
            except Exception as error:
                logs.error("queue.consume.failed", errorCode="DATABASE_UNAVAILABLE", exception=logs.describe(error))
            if arrival:
                self._keep_alive(arrival())
            return Next(step, None, _DATABASE_RETRY_S, "DATABASE_UNAVAILABLE")

    def renew_leases(self) -> None:
        try:
            self.leases.renew()
        except Exception:
            for run in list(self._working.values()):
                self._keep_alive(run)
            raise

    def _keep_alive(self, run: Run) -> None:
        self.entrances[run.source].keep_alive(run)

    def _claim(self, run_id: str, step: Step, arrival: Callable[[], Run] | None) -> Run | None:
        if step is Step.INTAKE and arrival:
            run = arrival()
            run.status, run.fence, run.tries, run.lease_until = Status.RUNNING, 1, 1, time.time() + LEASE_S
            if self.add(run):
                return run
        row = self.leases.claim(run_id, wanted_step=step.value)
        return store.as_run(row) if row else None

    def _attempt(self, claim: Claim) -> Next | None:
        """None if the lease was lost, and with it the right to write."""
        run, step = claim.run, claim.run.step
        attempt = Attempt(claim, self.entrances[run.source], self.models, self.settings)
        span = tracing.span(f"task {step}", run.traceparent, **{"jobdri.run_id": run.id})  # type: ignore[arg-type]
        with self.leases.holding(run.id, run.fence), describing(run), span as attributes:
            logs.info("queue.consume.started")
            self._working[id(run)] = run
            try:
                attempt.make()
                self._release(run, attempt.entrance)
            except LeaseLost:
                logs.warning("worker.lease.lost")
                return None
            finally:
                del self._working[id(run)]
            attributes["error.type"] = attempt.code if attempt.outcome in ("retry", "failed") else None
            _report(run, step, attempt)
        if run.finished_at:
            return Next(None, run)
        delay_s = max(run.due_at - time.time(), 0)
        return Next(run.step, run, delay_s, attempt.code or "", has_failed=attempt.outcome == "failed")

    def _release(self, run: Run, entrance: Entrance) -> None:
        run.version += 1
        values = {name: getattr(run, name) for name in _WRITTEN} | {"version": run.version, "lease_until": 0}
        if run.input is None:
            values["input"] = None
        if run.finished_at and entrance.on_finish:
            with self.db.transaction() as connection:
                self.leases.write(run.id, run.fence, values, connection)
                entrance.on_finish(connection, run)
        else:
            self.leases.write(run.id, run.fence, values)

    def _stand_down(self, run_id: str, step: Step, arrived: Run | None, is_redelivered: bool) -> Next:
        """The step is not this message's to do: the run is gone, finished, further on, taken or not yet due."""
        run = store.get(self.db, run_id)
        if run is None:
            logs.warning("worker.recovery.run_missing", startsOver=arrived is not None)
            if arrived is None:
                return Next(None)
            arrived.work["lostDuring"] = step if is_redelivered else None  # that step's call may still be running
            self.add(arrived)
            return Next(Step.INTAKE, arrived)
        with describing(run):
            if run.finished_at and arrived and self.entrances[run.source].is_wanted_again(run, arrived, step):
                fresh = ("input", "owner", "message_id", "request_id", "max_retries", "traceparent", "trace_id")
                with self.db.transaction() as connection:
                    store.reopen(connection, run, **{name: getattr(arrived, name) for name in fresh})
                logs.info("worker.task.reopened")
                return Next(Step.INTAKE, run)
            if step is Step.INTAKE and (run.step is not step or run.finished_at or run.lease_until):
                metrics.DUPLICATES.add(run.kind.label)
            logs.info("queue.consume.skipped", status=run.status)
        if run.finished_at:
            return Next(None, run)
        if run.step is not step:
            return Next(run.step, run)
        return Next(step, run, max(run.due_at - time.time(), _LOOK_AGAIN_S if run.lease_until else 0.1), "NOT_YET")


def describing(run: Run) -> AbstractContextManager[None]:
    """Puts the run's ids on every log line."""
    kind, _, owner_id = run.owner.partition(":")
    return logs.context(
        runId=run.id,
        taskId=run.task_id,
        messageId=run.message_id,
        requestId=run.request_id,
        traceId=run.trace_id,
        taskType=run.kind,
        userId=int(owner_id) if kind == "user" else None,
        retryCount=run.retry_count,
    )


def _report(run: Run, step: Step, attempt: Attempt) -> None:
    ending = {"wait": "retry", "retry": "retry", "failed": "failed"}.get(attempt.outcome, "completed")
    latency_ms = round((time.time() - attempt.began_at) * 1000)
    logs.info(f"queue.consume.{ending}", errorCode=attempt.code, latencyMs=latency_ms)
    if attempt.outcome == "failed" and step is Step.ANALYSE:
        logs.warning("worker.analysis.failed", errorCode=attempt.code)
    if not run.finished_at:
        return
    seconds, failure = run.finished_at - run.started_at, run.failure
    metrics.RUNS.add(run.kind.label, run.source, run.status, run.error_code or "")
    if run.status is not Status.CANCELLED:
        metrics.PROCESSING.observe(seconds, run.kind.label, run.status.lower())
    fields = {"status": run.status, "errorCode": run.error_code, "taskProcessingLatencyMs": round(seconds * 1000)}
    if failure and run.status is Status.FAILED:
        logs.error("worker.task.failed", failureReason=failure.reason, error=failure.cause, **fields)
    else:
        logs.info("worker.task.completed", **fields)
