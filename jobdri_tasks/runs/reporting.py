"""What the log and the metrics say of a run."""

import time
from contextlib import AbstractContextManager

from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.runs.attempt import Attempt
from jobdri_tasks.runs.run import Run, Status, Step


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


def report(run: Run, step: Step, attempt: Attempt) -> None:
    """Of an attempt at the step, once its outcome is written."""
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
