"""Trouble with RabbitMQ, PostgreSQL or Redis needs no operator, and costs no reply."""

import signal
import time

import pytest

from tests.support.spring_tasks import POSTING
from tests.worker import harness
from tests.worker.harness import assert_failed_once, assert_succeeded_once, events, settle


@pytest.fixture(scope="module")
def module_stack(servers):
    constants = {"runs.engine._DATABASE_RETRY_S": 1, "spring.task.HEARTBEAT_EVERY_S": {"ANALYSIS": 120, POSTING: 1}}
    constants |= {"runs.upkeep.STRANDED_AFTER_S": 3, "process.chores._SWEEP_EVERY_S": 1}
    with harness.running(servers, constants=constants) as stack:
        stack.spring.timeouts[POSTING, "PENDING"] = 120  # a broker can take long to start on a busy machine
        yield stack


def in_flight(stack):
    """Jobs in the middle of a model call, of which the last is going to fail."""
    held = stack.provider.fault(hold=True)
    tasks = [*harness.jobs(stack, each=3), harness.doomed(stack)]
    stack.publish(*tasks)
    stack.wait_until(lambda: len(held.calls) == 10)
    return tasks


def assert_all_end_once(stack, tasks):
    later = harness.jobs(stack)
    stack.publish(*later)
    settle(stack, *tasks, *later, timeout=90)
    assert_succeeded_once(stack, *tasks[:-1], *later)
    assert_failed_once(stack, tasks[-1], "VALIDATION_ERROR", "INPUT_NO_COMPANY")
    assert not harness.paid_twice(stack)


def test_replies_that_arrive_while_postgresql_is_down_are_kept_and_postings_stay_alive(live):
    tasks = in_flight(live)
    live.postgresql.kill()
    try:
        live.provider.clear_faults()
        arrived = harness.posting(live)
        live.publish(arrived)
        live.spring.calls.clear()
        for task in (arrived, tasks[1]):
            live.wait_until(lambda task=task: len(live.spring.calls_to("job_posting_running", task.id)) >= 2)
    finally:
        live.postgresql.start()

    assert_all_end_once(live, [arrived, *tasks])


def test_jobs_go_on_while_redis_is_down(live):
    live.redis.kill()
    try:
        live.provider.fail(503, times=1)
        tasks = harness.jobs(live)
        live.publish(tasks[0], celery=True)
        live.publish(tasks[1])
        settle(live, *tasks)
    finally:
        live.redis.start()

    assert_succeeded_once(live, *tasks)


def test_queues_that_an_operator_deletes_come_back(live):
    tasks = in_flight(live)
    with live.broker.channel() as channel:
        for queue in ("jobdri.wait.1s", "jobdri.wait.2s", "jobdri.delivery", *harness.STEP_QUEUES):
            channel.queue_delete(queue)
    live.provider.clear_faults()

    assert_all_end_once(live, tasks)


def test_steps_that_end_during_a_memory_alarm_go_on_after_it(live):
    tasks = in_flight(live)
    live.rabbitmq.raise_memory_alarm()
    try:
        live.provider.clear_faults()
        outlasts_a_publish_at = time.time() + 12
        live.wait_until(lambda: tasks[1].started_at > outlasts_a_publish_at, 60, "heartbeats during the alarm")
        assert all(task.live for task in tasks)
    finally:
        live.rabbitmq.clear_memory_alarm()

    assert_all_end_once(live, tasks)


def test_a_broker_restart_loses_nothing_and_a_worker_can_stop_during_it(live):
    leaving = harness.start(live)
    tasks = in_flight(live)
    live.rabbitmq.kill()
    try:
        leaving.signal(signal.SIGTERM)
        live.provider.clear_faults()
        assert leaving.wait(40) == 0
        live.wait_until(lambda: events(live, "worker.consumer.failed", errorCode="BROKER_UNAVAILABLE"))
    finally:
        live.rabbitmq.start()

    assert_all_end_once(live, tasks)
