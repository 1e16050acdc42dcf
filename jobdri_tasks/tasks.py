"""The Celery tasks, and the chains made of them. Their arguments and results hold a run id and nothing else."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from celery import Task
from celery.app.task import Context
from celery.canvas import Signature
from celery.exceptions import Reject

from jobdri_tasks.celery import app, settings, topology
from jobdri_tasks.observe import logs
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import STEPS, Kind, Run, Source, Status, Step
from jobdri_tasks.spring.messages import TASK_NAMES, Origin

if TYPE_CHECKING:
    from jobdri_tasks.runs.engine import Next

ORIGIN = "jobdri_origin"  # the header that carries Spring's message from step to step
_LARGEST_HEADER_CHARS = 100_000  # AMQP fits all headers in one frame. A job this large fails on its size anyway


class JobFailed(Exception):
    """What Flower and a waiting client see of a failure: its code and its fixed cause."""


class StepTask(Task):  # type: ignore[misc]
    autoretry_for = (Postponed,)
    max_retries = None  # the engine decides when a run gives up
    throws = (JobFailed,)
    trail = False
    Request = "jobdri_tasks.process.consumer:Request"

    def apply_async(self, *args: Any, **options: Any) -> Any:
        """Hands the running task's origin on to the next link of its chain."""
        running = app.current_worker_task
        if running and not options.get("headers") and (origin := running.request.get(ORIGIN)):
            options["headers"] = {ORIGIN: origin}
        return super().apply_async(*args, **options)

    def retry(self, *, exc: Postponed, **_: Any) -> Any:
        """Waits in the broker. A `countdown` would wait in this process, and hold one of its prefetch slots."""
        if self.request.is_eager:
            time.sleep(exc.delay_s)
            return super().retry(exc=exc, countdown=0)
        try:
            return super().retry(exc=exc, countdown=0, **topology.route(self.request.jobdri_queue, exc.delay_s))
        except Reject:
            raise Reject("the retry could not be published", requeue=True) from None

    def origin(self) -> Origin | None:
        """Spring's message, if this one carries it. Without a readable one, the run's row has to do."""
        packed = self.request.get(ORIGIN)
        return Origin.readable(packed) if packed else None

    def arrival(self) -> Run | None:
        origin = self.origin()
        return origin.new_run(settings) if origin else None

    def advance(self, run_id: str, step: Step) -> "Next":
        from jobdri_tasks import runtime  # not needed by a client that only sends jobs

        engine = runtime.engine()
        if not (isinstance(run_id, str) and run_id.isprintable()):
            raise TypeError("a step takes the id of a run")
        redelivered = bool(self.request.delivery_info.get("redelivered"))
        following = engine.advance(run_id, step, self.arrival, is_redelivered=redelivered)
        if following.step is None and following.run and (origin := self.origin()):
            _answer_with(following.run, origin)
        return following

    def take(self, run_id: str, step: Step) -> str:
        """Does the step. Celery then sends the chain's next link, unless the run goes on somewhere else."""
        following = self.advance(run_id, step)
        if following.step is step:
            raise Postponed(following.why, max(following.delay_s, 0.01))
        if self.request.is_eager:  # the shell calls the next task itself
            return run_id
        rest = self.request.chain
        is_next_link = following.step and rest and rest[-1]["task"] == TASKS[following.step].name
        if following.has_failed or not is_next_link:
            self.request.chain = None
            self.leave_chain(following)
        return run_id

    def leave_chain(self, following: "Next") -> None:
        """Starts the chain that the run needs now, if any. A step that failed the run then shows as failed."""
        if following.step and following.run:
            dispatch(following.run, following.step, following.delay_s, self.request.get(ORIGIN))
            if following.has_failed:
                raise _failure_of(following.run)


def _step_task(name: str, step: Step) -> StepTask:
    def take(self: StepTask, run_id: str) -> str:
        return self.take(run_id, step)

    task: StepTask = app.task(take, name=name, base=StepTask, bind=True, ignore_result=True, lazy=False, shared=False)
    return task


def _public_task(kind: Kind) -> StepTask:
    def start(self: StepTask, message: Any, /) -> str:
        """A client passes Spring's message body. The consumer moves that to a header, and passes the run's id."""
        following = self.advance(message, Step.INTAKE)
        following.run = following.run or self.arrival()
        self.leave_chain(following)
        return str(message)

    task: StepTask = app.task(start, name=TASK_NAMES[kind], base=StepTask, bind=True, lazy=False, shared=False)
    return task


execute_analysis = _public_task(Kind.ANALYSIS)
ingest_job_posting = _public_task(Kind.POSTING)
TASKS = {
    Step.INTAKE: _step_task("jobdri.runs.intake", Step.INTAKE),
    Step.ANALYSE: _step_task("jobdri.analysis.analyse", Step.ANALYSE),
    Step.EXTRACT: _step_task("jobdri.job_posting.extract", Step.EXTRACT),
    Step.CLASSIFY: _step_task("jobdri.job_posting.classify", Step.CLASSIFY),
    Step.GENERATE: _step_task("jobdri.job_posting.generate", Step.GENERATE),
    Step.DELIVER: _step_task("jobdri.runs.deliver", Step.DELIVER),
}


def links(run: Run, step: Step) -> list[Signature]:
    """The rest of the run's chain, from that step on."""
    order, shown = STEPS[run.kind], repr((run.id,))
    return [
        TASKS[later].signature(
            (run.id,) if later is step else (),
            argsrepr=shown,
            kwargsrepr="{}",
            queue=topology.queue_for(run.kind, run.source, later),
        )
        for later in order[order.index(step) :]
    ]


def dispatch(run: Run, step: Step | None = None, delay_s: float = 0, origin: str | None = None) -> None:
    """Publishes the run's chain, from its current step by default. One message too many does no harm."""
    first, *rest = links(run, step or run.step)
    origin = origin or (run.input if run.source is Source.SPRING else None)
    headers = {ORIGIN: origin if origin and len(origin) <= _LARGEST_HEADER_CHARS else None}
    # What `chain(first, *rest)()` sends, without the result objects that it prepares and that nobody reads.
    first.apply_async(chain=rest[::-1], headers=headers, **topology.route(first.options["queue"], delay_s))


def _failure_of(run: Run) -> JobFailed:
    return JobFailed(f"{run.error_code}: {run.failure.cause if run.failure else ''}")


def _answer_with(run: Run, origin: Origin) -> None:
    succeeded = {"runId": run.id, "taskId": run.task_id, "status": run.status.value, "outcome": run.outcome}
    answer(origin, succeeded if run.status is Status.SUCCEEDED else _failure_of(run))


def answer(origin: Origin, result: dict[str, Any] | JobFailed) -> None:
    """Gives a Celery client its result, once the whole job has ended. A job never fails for the lack of it."""
    task_id = origin.headers.get("id")
    if not (origin.reply_to and task_id):
        return
    request = Context(id=task_id, reply_to=origin.reply_to, correlation_id=task_id)
    with suppress(Exception):
        app.backend.store_result(
            task_id, result, "FAILURE" if isinstance(result, JobFailed) else "SUCCESS", request=request
        )
        return
    logs.warning("worker.result.not_stored")
