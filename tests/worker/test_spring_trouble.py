"""Results and failure reports survive whatever Spring does, and a task that is over there costs nothing more."""

import time

import pytest

from tests.support.provider import asks_for, reply_name
from tests.support.spring_tasks import POSTING
from tests.worker import harness
from tests.worker.harness import analysis, assert_failed_once, assert_succeeded_once, events, posting, run, settle


@pytest.fixture(scope="module")
def module_stack(servers):
    constants = {"spring.task.HEARTBEAT_EVERY_S": {"ANALYSIS": 120, POSTING: 1}}
    with harness.running(servers, constants=constants, SPRING_TIMEOUT_SECONDS=4) as stack:
        yield stack


def about(task):
    return lambda call: call.task_id == task.id


def assert_all_ended_once(stack, good, bad):
    assert_succeeded_once(stack, *good)
    assert_failed_once(stack, bad, "VALIDATION_ERROR", "INPUT_NO_COMPANY")
    assert not harness.paid_twice(stack)


@pytest.mark.parametrize("trouble", ["down", "another key", "500", "a proxy's page"])
def test_jobs_at_every_stage_survive_an_outage(live, trouble):
    held = live.provider.fault(hold=True)
    good, bad = harness.jobs(live), harness.doomed(live)
    live.publish(*good, bad)
    live.wait_until(lambda: len(held.calls) == 4)
    key = live.spring.key
    match trouble:
        case "down":
            live.spring.stop()
        case "another key":
            live.spring.key = "rotated"
        case "500":
            live.spring.fault(status=500)
        case _:
            live.spring.fault(status=404, body="<html>nginx</html>")
    held.release()
    good += harness.jobs(live)
    live.publish(*good[2:])
    for task in (*good, bad):
        live.wait_until(lambda task=task: len(events(live, "queue.consume.retry", taskId=task.id)) >= 3)
    assert events(live, "worker.delivery.deferred", taskId=good[0].id) and all(task.live for task in good)
    live.spring.key = key
    live.spring.clear_faults()
    live.spring.start()
    settle(live, *good, bad)

    assert_all_ended_once(live, good, bad)
    assert events(live, "worker.recovery.replayed", taskId=good[0].id)


def test_a_lost_reply_on_every_call_changes_nothing(live):
    seen = set()

    def is_first(call):
        key = call.endpoint, call.task_id
        return key not in seen and not seen.add(key)

    live.spring.fault(lose_reply=True, when=is_first)
    good, bad = harness.jobs(live), harness.doomed(live)
    run(live, *good, bad)

    assert_all_ended_once(live, good, bad)
    lost = {call.endpoint for call in live.spring.calls if call.lost}
    assert lost >= {"analysis_context", "analysis_complete", "job_posting_finalize", "job_posting_failed"}


def test_a_result_stays_stored_while_complete_is_unavailable(live):
    outage = live.spring.fault("analysis_complete", status=503, body="Service Unavailable")
    task = analysis(live)
    live.publish(task)
    live.wait_until(lambda: len(outage.calls) >= 2)
    assert (task.status, task.stored["status"]) == ("RUNNING", "GENERATED")
    live.wait_until(lambda: events(live, "worker.delivery.deferred", taskId=task.id))
    live.spring.clear_faults()
    settle(live, task)

    assert_succeeded_once(live, task)
    assert task.stored["status"] == "DELIVERED"


def test_a_refused_result_becomes_one_failure_report(live):
    live.spring.fault("analysis_complete", status=400)
    live.spring.fault("job_posting_finalize", status=400)
    tasks = harness.jobs(live)
    run(live, *tasks)

    for task in tasks:
        assert_failed_once(live, task, "VALIDATION_ERROR", "SPRING_REFUSED")


def test_a_slow_finalize_is_not_repeated_for_copies_or_after_a_dropped_connection(live, monkeypatch):
    monkeypatch.setattr(live.spring, "finalize_seconds", 2)
    for drops in (False, True):
        task = posting(live)
        live.publish(task)
        live.wait_until(lambda task=task: task.finalizing)
        if drops:
            live.spring.stop()
            live.spring.start()
        run(live, task, task, task)

        assert_succeeded_once(live, task)
        assert len(live.spring.calls_to("job_posting_finalize", task.id)) == 1


def test_finalize_may_still_be_running_behind_a_proxy_that_gave_up(live):
    task = posting(live)
    live.spring.fault("job_posting_finalize", status=504, body="<html>nginx</html>", times=1)
    run(live, task)

    first, second = live.spring.calls_to("job_posting_finalize")
    assert second.at - first.at >= 3.9
    assert_succeeded_once(live, task)


def left_by_another_worker(stack, make):
    """A live task whose result Spring stores, and of which this worker knows nothing."""
    done = run(stack, make(stack))
    task = stack.spring.analysis(done.context) if done.context else stack.spring.posting(done.message["rawText"])
    ids = {name: task.message[name] for name in ("taskId", "userId", "mockApplyId") if name in done.sent}
    payload = {name: value for name, value in done.sent.items() if name not in ("workerId", "queueLatencyMillis")}
    task.status, task.started_at, task.worker_id = "RUNNING", time.time(), "previous:1"
    stack.provider.calls.clear()
    return task, done.stored["taskType"], payload | ids


def test_a_result_that_spring_stores_is_reused(live):
    left = [left_by_another_worker(live, make) for make in (analysis, posting)]
    for task, kind, payload in left:
        task.store(kind, payload)
    tasks = [task for task, *_ in left]
    run(live, *tasks)

    assert_succeeded_once(live, *tasks)
    assert not live.provider.calls


def test_a_stored_result_that_spring_refuses_is_computed_afresh(live):
    left = [left_by_another_worker(live, make) for make in (analysis, posting)]
    left[0][2]["llmResponse"] = left[0][2]["llmResponse"] | {"jobFit": 999}
    left[1][2]["generated"] = left[1][2]["generated"] | {"postingName": ""}
    for task, kind, payload in left:
        task.store(kind, payload)
    tasks = [task for task, *_ in left]
    run(live, *tasks)

    assert_succeeded_once(live, *tasks)
    assert {"OverallReply", "LinesReply"} <= set(map(reply_name, live.provider.requests))


@pytest.mark.parametrize(
    ("make", "during", "paid"),
    [
        (analysis, None, set()),
        (analysis, "OverallReply", {"OverallReply", "AnswerReply"}),
        (posting, None, set()),
        (posting, "LinesReply", {"LinesReply"}),
        (posting, "ChoiceReply", {"LinesReply", "ChoiceReply"}),
        (posting, "SummaryReply", {"LinesReply", "ChoiceReply", "SummaryReply", "SectionReply"}),
        (harness.doomed, "LinesReply", {"LinesReply"}),
    ],
)
def test_a_cancelled_task_stops_quietly_at_the_next_step(live, make, during, paid):
    task = make(live)
    if during:
        live.provider.fault(when=asks_for(during), then=lambda _: task.cancel())
    else:
        task.cancel()
    run(live, task)

    assert (task.status, task.notifications, task.postings) == ("CANCELLED", [], [])
    assert set(map(reply_name, live.provider.requests)) <= paid
    assert not [call for call in live.spring.calls if call.endpoint.endswith("_failed")]
    assert events(live, "worker.task.completed", taskId=task.id, status="CANCELLED")
    assert not harness.dead_letters(live, task)


def test_a_task_cancelled_while_its_first_step_is_queued_costs_nothing(live):
    def cancel_then_linger(call):
        live.spring.tasks[call.task_id].cancel()
        time.sleep(2)

    live.spring.fault(when=lambda call: call.endpoint.endswith("_running"), then=cancel_then_linger)
    tasks = harness.jobs(live)
    run(live, *tasks)

    assert tasks[0].credits_reserved == 0 and not live.provider.calls


def test_an_analysis_that_spring_gives_up_publishing_during_intake_keeps_no_credit_reserved(live):
    task = analysis(live)
    live.spring.fault("analysis_running", then=lambda _: task.fail("PUBLISH_FAILED"))
    run(live, task)

    assert (task.status, task.credit) in {("FAILED", None), ("SUCCEEDED", "CONFIRMED")}


def test_a_failed_task_gets_no_credit_and_runs_again_once_reopened(live):
    task = analysis(live)
    task.fail("PUBLISH_FAILED")
    run(live, task)
    assert task.credits_reserved == 0 and not live.provider.calls and not harness.dead_letters(live, task)

    run(live, task.reopen())
    assert (task.status, task.credit, task.credits_reserved) == ("SUCCEEDED", "CONFIRMED", 1)


def test_a_task_that_the_worker_failed_can_be_reopened_and_fail_again(live):
    live.provider.fail(400)
    task = run(live, analysis(live))
    run(live, task.reopen())
    assert len({letter.json()["messageId"] for letter in harness.dead_letters(live, task)}) == 2

    live.provider.clear_faults()
    run(live, task.reopen())
    assert task.notifications == ["FAILED", "FAILED", "SUCCEEDED"]


def test_a_user_without_credit_is_told_so(live):
    task = analysis(live)
    live.spring.users_without_credit.add(task.message["userId"])
    run(live, task)

    assert_failed_once(live, task, "VALIDATION_ERROR", "SPRING_NO_CREDIT")
    assert "크레딧" in task.error and not live.provider.calls


def test_heartbeats_keep_working_and_waiting_postings_alive(live, monkeypatch):
    monkeypatch.setitem(live.spring.timeouts, (POSTING, "RUNNING"), 5)
    monkeypatch.setattr(live.spring, "sweep_seconds", 0.1)
    working, undelivered = posting(live), posting(live)
    live.spring.fault("job_posting_result", status=500, when=about(undelivered))
    live.publish(undelivered)
    live.wait_until(lambda: events(live, "worker.delivery.deferred", taskId=undelivered.id))
    live.provider.fault(hold=True)
    live.publish(working)
    live.wait_until(lambda: (working.started_at and working.started_at - working.submitted_at > 6) or not working.live)
    live.provider.clear_faults()
    live.spring.clear_faults()
    settle(live, working, undelivered)

    assert_succeeded_once(live, working, undelivered)
