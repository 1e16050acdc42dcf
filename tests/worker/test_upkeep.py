"""What a worker does unasked: the previous worker's spool, runs without a message, and old data."""

import json

import pytest

from tests.worker import harness
from tests.worker.harness import analysis, assert_succeeded_once, events, posting, query, run, settle

QUICK = {"runs.upkeep.STRANDED_AFTER_S": 1, "process.chores._SWEEP_EVERY_S": 0.5, "process.chores._PURGE_EVERY_S": 0.5}


def spool(stack, done, folder):
    """A task like `done` that the previous worker computed, acknowledged and could not deliver."""
    if done.context:
        task, kind = stack.spring.analysis(done.context), "ANALYSIS_COMPLETE"
        path = f"/analysis/tasks/{task.id}/complete"
        task.frozen, task.credit, task.credits_reserved = True, "RESERVED", 1
    else:
        task, kind, path = posting(stack), "JOB_POSTING_FINALIZE", "/job-postings/ingest/finalize"
    ids = {name: task.message[name] for name in ("taskId", "userId", "mockApplyId") if name in done.sent}
    record = {name: task.message[name] for name in ("taskId", "requestId", "messageId", "taskType", "retryCount")}
    record |= {"version": 1, "deliveryKind": kind, "deliveryPath": f"/api/internal/worker{path}"}
    record |= {"payload": done.sent | ids, "attemptCount": 5, "storedAt": "2026-09-30T04:05:06+00:00"}
    (folder / f"{kind.lower()}-{task.id}.json").write_text(json.dumps(record, ensure_ascii=False))
    return task


def test_spool_files_are_delivered_at_start_and_a_run_without_a_message_is_resumed(embedded_stack):
    stack = embedded_stack
    first = harness.start(stack)
    done = harness.jobs(stack)
    run(stack, *done)
    outage = stack.spring.fault("analysis_context", status=500)
    stranded = analysis(stack)
    stack.publish(stranded)
    stack.wait_until(lambda: outage.calls)
    assert first.stop() == 0
    with stack.broker.channel() as channel:
        stack.wait_until(lambda: channel.queue_purge("jobdri.analysis.steps"))
    stack.spring.clear_faults()

    folder = stack.folder / ".worker-spool"
    (folder / "terminal-messages").mkdir(parents=True)
    kept = [folder / name for name in ("analysis_complete-a.json", "b.json.tmp", "terminal-messages/c__d.json")]
    for path in kept:
        path.write_text('{"version": 1, "taskId": "끊긴')
    *spooled, cancelled = (spool(stack, task, folder) for task in (*done, done[0]))
    cancelled.cancel()
    stack.provider.calls.clear()
    lost = stack.spring.fault("job_posting_finalize", status=500, times=2)
    harness.start(stack, constants=QUICK)
    settle(stack, *spooled, stranded)
    stack.wait_until(lambda: {path for path in folder.rglob("*") if path.is_file()} == set(kept))

    assert_succeeded_once(stack, *spooled, stranded)
    assert len(lost.calls) == 2 and len(stack.provider.calls) == 2
    assert not stack.spring.calls_to("analysis_complete", cancelled.id)
    assert all(events(stack, "worker.recovery.replayed", taskId=task.id) for task in spooled)
    assert events(stack, "worker.recovery.resumed", taskId=stranded.id)
    assert len(events(stack, "worker.recovery.spool.read_failed")) == 1


@pytest.mark.parametrize("kind_of_stack", ["stack", "embedded_stack"])
def test_finished_runs_and_replies_are_purged_and_live_runs_are_not(request, kind_of_stack):
    stack = request.getfixturevalue(kind_of_stack)
    harness.start(stack, constants=QUICK, RETENTION_DAYS=2 / 86_400)
    stack.spring.fault("analysis_complete", status=500)
    undelivered, finished = analysis(stack), [posting(stack), harness.doomed(stack)]
    stack.publish(undelivered)
    run(stack, *finished)
    stack.wait_until(lambda: undelivered.stored)

    stack.wait_until(lambda: query(stack, "SELECT task_id FROM runs") == [(undelivered.id,)], interval=0.2)
    stack.wait_until(lambda: not query(stack, "SELECT owner FROM replies"), interval=0.2)
    stack.provider.calls.clear()
    stack.spring.clear_faults()
    run(stack, undelivered, *finished)  # late copies of purged runs
    for event, task in zip(("worker.task.completed", "worker.task.failed"), finished, strict=True):
        stack.wait_until(lambda event=event, task=task: len(events(stack, event, taskId=task.id)) == 2)

    assert_succeeded_once(stack, undelivered, finished[0])
    assert len(stack.dead_letters()) == 1 and not stack.provider.calls
