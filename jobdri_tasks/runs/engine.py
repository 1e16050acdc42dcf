"""Moves a run on by one step, for one message.

Until its run has finished, every message leads to exactly one more: for the next step, or for the same one later.
So the broker always holds a message for a live run, and copies of a message neither multiply nor do a step twice.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from jobdri_tasks.db.database import UNAVAILABLE, Database
from jobdri_tasks.db.leases import LEASE_S, LeaseLost, Leases
from jobdri_tasks.failures import Code
from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.runs import store
from jobdri_tasks.runs.attempt import Attempt
from jobdri_tasks.runs.entrance import Claim, Entrance
from jobdri_tasks.runs.models import Models
from jobdri_tasks.runs.reporting import describing, report
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import Run, Source, Status, Step
from jobdri_tasks.runs.store import runs
from jobdri_tasks.settings import Settings

# Builds the run afresh from the message, if that carries the whole job.
Arrival = Callable[[], Run | None]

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
# What a reopened run takes from the message that reopens it.
_RENEWED = ("input", "owner", "message_id", "request_id", "max_retries", "traceparent", "trace_id")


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
        self, run_id: str, step: Step, arrival: Arrival = lambda: None, *, is_redelivered: bool = False
    ) -> Next:
        """Never raises: after an error, the same message comes again later."""
        with logs.context(runId=run_id, step=step, redelivered=is_redelivered):
            try:
                return self._advance(run_id, step, arrival, is_redelivered)
            except Postponed as postponed:
                return Next(step, None, postponed.delay_s, postponed.why)
            except Exception as error:
                why = "DATABASE_UNAVAILABLE" if isinstance(error, UNAVAILABLE) else Code.INTERNAL_ERROR.name
                logs.error("queue.consume.failed", errorCode=why, exception=logs.describe(error))
            if arrived := arrival():
                self._keep_alive(arrived)
            return Next(step, None, _DATABASE_RETRY_S, why)

    def renew_leases(self) -> None:
        try:
            self.leases.renew()
        except Exception:
            for run in list(self._working.values()):
                self._keep_alive(run)
            raise

    def _keep_alive(self, run: Run) -> None:
        self.entrances[run.source].keep_alive(run)

    def _advance(self, run_id: str, step: Step, arrival: Arrival, is_redelivered: bool) -> Next:
        run = self._claim(run_id, step, arrival)
        if run and (following := self._attempt(Claim(run, self.leases, is_redelivered))):
            # The message that ends a run may itself be the one that asks for a new start.
            arrived = arrival() if run.finished_at and run.failure else None
            if arrived and arrived.message_id != run.message_id and self._reopen(run, arrived, step):
                return Next(Step.INTAKE, run)
            return following
        if found := store.get(self.db, run_id):
            with describing(found):
                return self._stand_down(found, step, arrival)
        return self._start_over(arrival(), step if is_redelivered else None)

    def _claim(self, run_id: str, step: Step, arrival: Arrival) -> Run | None:
        if step is Step.INTAKE and (run := arrival()):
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
                self._release(run, attempt)
            except LeaseLost:
                logs.warning("worker.lease.lost")
                return None
            finally:
                del self._working[id(run)]
            attributes["error.type"] = attempt.code if attempt.outcome in ("retry", "failed") else None
            report(run, step, attempt)
        if run.finished_at:
            return Next(None, run)
        delay_s = max(run.due_at - time.time(), 0)
        return Next(run.step, run, delay_s, attempt.code or "", has_failed=attempt.outcome == "failed")

    def _release(self, run: Run, attempt: Attempt) -> None:
        """A step that went well need not wait for the disk: if its write is lost, it is done again at no cost."""
        entrance = attempt.entrance
        run.version += 1
        values = {name: getattr(run, name) for name in _WRITTEN} | {"version": run.version, "lease_until": 0}
        if run.input is None:
            values["input"] = None
        if run.finished_at and entrance.on_finish:
            with self.db.transaction() as connection:
                self.leases.write(run.id, run.fence, values, connection)
                entrance.on_finish(connection, run)
        else:
            self.leases.write(run.id, run.fence, values, is_durable=attempt.outcome != "done")

    def _stand_down(self, run: Run, step: Step, arrival: Arrival) -> Next:
        """The step is not this message's to do: the run is finished, further on, taken or not yet due."""
        if run.finished_at and (arrived := arrival()) and self._reopen(run, arrived, step):
            return Next(Step.INTAKE, run)
        if step is Step.INTAKE and (run.step is not step or run.finished_at or run.lease_until):
            metrics.DUPLICATES.add(run.kind.label)
        logs.info("queue.consume.skipped", status=run.status)
        if run.finished_at:
            return Next(None, run)
        if run.step is not step:
            return Next(run.step, run)
        return Next(step, run, max(run.due_at - time.time(), _LOOK_AGAIN_S if run.lease_until else 0.1), "NOT_YET")

    def _reopen(self, finished: Run, arrived: Run, step: Step) -> bool:
        if not self.entrances[finished.source].is_wanted_again(finished, arrived, step):
            return False
        with self.db.transaction() as connection:
            store.reopen(connection, finished, **{name: getattr(arrived, name) for name in _RENEWED})
        with describing(arrived):
            logs.info("worker.task.reopened")
        return True

    def _start_over(self, arrived: Run | None, lost_during: Step | None) -> Next:
        """For a run whose row is gone."""
        logs.warning("worker.recovery.run_missing", startsOver=arrived is not None)
        if arrived is None:
            return Next(None)
        arrived.work["lostDuring"] = lost_during
        self.add(arrived)
        return Next(Step.INTAKE, arrived)
