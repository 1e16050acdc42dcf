"""Stops, deaths and replicas of the worker's own processes."""

import signal
import time

import psutil
import redis

from tests.support.processes import is_alive
from tests.worker import harness
from tests.worker.harness import SHORT_LEASES, assert_succeeded_once, events, posting, run, settle


def child(supervisor, role):
    [found] = [each for each in psutil.Process(supervisor.pid).children() if each.cmdline()[-1:] == [role]]
    return found


def hold_jobs(stack, each):
    """Jobs that are all in the middle of a model call."""
    held = stack.provider.fault(hold=True)
    tasks = harness.jobs(stack, each)
    stack.publish(*tasks)
    stack.wait_until(lambda: len(held.calls) >= 3 * each, 60)
    return held, tasks


def test_up_bounds_its_calls_replaces_dead_and_frozen_children_and_drains(stack):
    constants = SHORT_LEASES | {"process.supervisor._STUCK_AFTER_S": 6}
    supervisor = harness.start(stack, "up", constants=constants, SPRING_MAX_IN_FLIGHT=10)
    stack.wait_until(lambda: len(events(stack, "worker.consumer.started")) == 2, 60)
    stack.spring.fault(delay=0.15)
    crowd = harness.jobs(stack, each=20)
    run(stack, *crowd)
    stack.spring.clear_faults()
    most_in_flight = stack.spring.most_in_flight

    _, interrupted = hold_jobs(stack, each=2)
    frozen = child(supervisor, "spring")
    frozen.suspend()
    child(supervisor, "model").kill()
    stack.provider.clear_faults()
    settle(stack, *interrupted)
    assert not is_alive(frozen) and events(stack, "worker.child.stuck", role="spring")
    assert {line["role"] for line in events(stack, "worker.child.replaced")} >= {"spring", "model"}

    stack.provider.answered.clear()
    _, draining = hold_jobs(stack, each=2)
    family = psutil.Process(supervisor.pid).children()
    supervisor.signal(signal.SIGTERM)
    stack.wait_until(lambda: not stack.broker.consumers("jobdri.analysis.steps"))
    assert supervisor.running
    stack.provider.clear_faults()
    assert supervisor.wait(30) == 0 and not any(map(is_alive, family))
    harness.start(stack)
    settle(stack, *draining)

    assert_succeeded_once(stack, *crowd, *interrupted, *draining)
    assert not harness.paid_twice(stack)
    assert 1 < most_in_flight <= 10


def test_a_drain_keeps_postings_alive_and_gives_up_on_a_stalled_call(stack):
    beats = {"spring.task.HEARTBEAT_EVERY_S": {"ANALYSIS": 120, "JOB_POSTING_INGEST": 1}}
    supervisor = harness.start(stack, "up", constants=SHORT_LEASES | beats, WORKER_DRAIN_SECONDS=5)
    _, tasks = hold_jobs(stack, each=1)
    began = time.time()
    assert supervisor.stop(timeout=20) == 0
    assert time.time() - began >= 5
    last_beat_at = tasks[1].started_at
    stack.provider.clear_faults()
    harness.start(stack)
    settle(stack, *tasks)

    assert_succeeded_once(stack, *tasks)
    assert last_beat_at > began + 2


def test_a_killed_worker_is_succeeded_by_one_on_a_fresh_disk(embedded_stack):
    """A second SQLite worker waits for the first. Here the first dies in model calls and in a slow finalize."""
    stack = embedded_stack
    first = harness.start(stack, "up", SPRING_TIMEOUT_SECONDS=12)
    second = stack.start("jobdri", "up", folder=stack.new_folder(), **first.environment | {"PORT": stack.new_port()})
    [waiting] = stack.wait_until(lambda: second.events("worker.app.waiting", errorCode="BROKER_IN_USE"), 60, None, 0.2)
    assert "PostgreSQL" in waiting["message"]
    stack.spring.finalize_seconds = 10
    finalizing = posting(stack)
    stack.publish(finalizing)
    stack.wait_until(lambda: finalizing.finalizing)
    stack.spring.finalize_seconds = 0.01
    _, tasks = hold_jobs(stack, each=2)
    assert stack.broker.consumers("jobdri.analysis.execute") == 1 and not second.events("worker.task.started")
    first.kill()
    stack.provider.clear_faults()
    settle(stack, finalizing, *tasks)

    assert '"redelivered": true' in second.output()
    assert_succeeded_once(stack, finalizing, *tasks)

    orphans = psutil.Process(second.pid).children()
    second.signal(signal.SIGKILL)
    stack.wait_until(lambda: not any(map(is_alive, orphans)), what="children to follow their supervisor")


def test_replicas_share_work_and_the_circuit_and_fence_out_one_that_stalls(stack):
    constants = SHORT_LEASES | {"runs.upkeep.STRANDED_AFTER_S": 1, "process.chores._SWEEP_EVERY_S": 0.5}
    constants |= {"llm.gate.ACCOUNT_PROBE_EVERY_S": 600, "settings.Settings.outage_limit_s": 3}
    replicas = [harness.start(stack, constants=constants, WORKER_PREFETCH_COUNT=2) for _ in range(2)]
    shared = harness.jobs(stack, each=6)
    run(stack, *shared, *shared)
    assert all(replica.events("openai.extract.completed") for replica in replicas)
    assert not harness.paid_twice(stack)

    held = stack.provider.fault(hold=True, times=2)
    task = harness.analysis(stack)
    stack.publish(task)
    stack.wait_until(lambda: len(held.calls) == 2 and events(stack, "worker.analysis.started", taskId=task.id))
    [stalled] = [replica for replica in replicas if replica.events("worker.analysis.started", taskId=task.id)]
    stalled.signal(signal.SIGSTOP)
    stack.wait_until(lambda: events(stack, "worker.analysis.completed", taskId=task.id), 60)
    held.release()
    stalled.signal(signal.SIGCONT)
    stack.wait_until(lambda: events(stack, "worker.lease.lost", taskId=task.id))
    settle(stack, task)
    assert_succeeded_once(stack, *shared, task)
    assert len(stack.spring.calls_to("analysis_complete", task.id)) == 1

    refusal = stack.provider.fail(401)
    run(stack, posting(stack))
    with redis.Redis.from_url(stack.redis_url) as shared_state:
        stack.wait_until(lambda: any(b"AUTH_KEY" in shared_state.get(key) for key in shared_state.keys("jobdri:gate*")))
    time.sleep(1)  # several rounds of sharing; a replica gives no sign of having read
    run(stack, *(posting(stack) for _ in range(6)))
    assert len(refusal.calls) == 1
