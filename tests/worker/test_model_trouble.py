"""Whatever the provider does, a job ends once, in good time, and the provider is not hammered."""

import json
import time

import pytest

from tests.support.provider import asks_for, reply_name
from tests.worker import harness
from tests.worker.harness import analysis, assert_failed_once, assert_succeeded_once, events, posting, run, settle

# The backend's load-test stub gives this to every request, with no usage and no status.
STUB = {"jobFit": 80, "impact": 75, "completeness": 85, "feedback": "직무 경험이 잘 드러납니다."} | {
    name: [] for name in ("keyStrengths", "keyWeaknesses", "missingKeywords", "questionAnalyses")
}
QUICK = {"runs.retry._FIRST_DELAY_S": 0.2, "runs.retry._LONGEST_DELAY_S": 0.4, "llm.gate.PROBE_EVERY_S": 0.5}


@pytest.fixture(scope="module")
def module_stack(servers):
    with harness.running(servers, constants=QUICK, OPENAI_TIMEOUT_SECONDS=2) as stack:
        yield stack


def stub_reply(**changes):
    return {"output": [{"content": [{"text": json.dumps(STUB | changes)}]}]}


def test_the_load_test_stub_with_its_empty_lists_succeeds(live):
    live.provider.fault(body=stub_reply())
    task = run(live, analysis(live, questions=2))

    assert_succeeded_once(live, task)
    assert (task.result["score"], task.retry_count) == (80, 0)


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (lambda _: {"body": "<html>Bad gateway</html>"}, "AI_RESPONSE_PARSE_NOT_JSON"),
        (lambda _: {"body": stub_reply(jobFit=999, impact=-1)}, "AI_RESPONSE_SCHEMA_MISMATCH"),
        (lambda fake: {"body": fake.envelope('{"jobFit', status="incomplete")}, "AI_RESPONSE_PARSE_TRUNCATED"),
        (lambda fake: {"body": fake.envelope("도울 수 없습니다", refusal=True)}, "AI_RESPONSE_PARSE_REFUSAL"),
        (lambda _: {"status": 400}, "AI_RUNTIME_REQUEST_REFUSED"),
    ],
    ids=["html", "scores", "truncated", "refusal", "400"],
)
def test_an_unusable_reply_fails_at_once_with_a_refund(live, fault, code):
    live.provider.fault(**fault(live.provider))
    task = run(live, analysis(live))

    assert assert_failed_once(live, task, "VALIDATION_ERROR", code).json() == task.message
    assert (task.retry_count, task.credit, len(live.provider.calls)) == (0, "REFUNDED", 2)


def test_a_retry_pays_only_for_the_call_that_failed(live):
    live.provider.fail(503, times=2, when=asks_for("OverallReply"))
    task = run(live, analysis(live, questions=3))

    assert_succeeded_once(live, task)
    assert not harness.paid_twice(live)
    assert [line["retryCount"] for line in events(live, "worker.task.retry", taskId=task.id)] == [1, 2]
    assert not live.spring.calls_to("analysis_retry")


def test_a_dead_letter_counts_the_attempts_before_a_final_failure(live):
    live.provider.fail(503, times=2)
    live.provider.fail(400)
    task = run(live, posting(live))

    letter = assert_failed_once(live, task, "VALIDATION_ERROR", "AI_RUNTIME_REQUEST_REFUSED")
    assert letter.headers["x-attempts"] == len(live.provider.calls) == 3


def test_stalled_trickling_and_dropped_calls_end_and_are_made_again(live):
    faults = [
        live.provider.fault(times=1, **effect) for effect in ({"hold": True}, {"trickle": 300}, {"lose_reply": True})
    ]
    tasks = [posting(live) for _ in faults]
    run(live, *tasks)

    assert_succeeded_once(live, *tasks)
    assert all(events(live, "worker.task.retry", taskId=task.id, failureReason="OPENAI_TIMEOUT") for task in tasks)


def test_a_failed_image_download_is_tried_again_with_a_fresh_url_up_to_the_retry_limit(live):
    live.provider.fail(400, "invalid_value", error={"param": "url"}, times=1)
    task = run(live, live.spring.posting(images=1))
    asked = [json.dumps(request["input"]) for request in live.provider.requests if reply_name(request) == "ImageReply"]
    assert task.status == "SUCCEEDED" and len(asked) == len(set(asked)) == 2

    lasting = live.provider.fail(400, "failed_to_download_image")
    task = run(live, live.spring.posting(images=1))
    assert_failed_once(live, task, "VALIDATION_ERROR", "AI_RUNTIME_TEMPORARY_IMAGE")
    assert len(lasting.calls) == 4


def test_an_outage_fails_nobody_and_is_only_probed(live):
    outage = live.provider.fail(503)
    tasks = harness.jobs(live, each=6)
    live.publish(*tasks)
    live.wait_until(lambda: all(events(live, "queue.consume.retry", taskId=task.id) for task in tasks))
    before, began = len(outage.calls), time.monotonic()
    live.wait_until(lambda: len(outage.calls) >= before + 10)
    assert time.monotonic() - began >= 1.5  # each model gets a probe every half second, however many jobs wait
    live.provider.clear_faults()
    settle(live, *tasks)

    assert_succeeded_once(live, *tasks)
    assert not harness.paid_twice(live)


def test_retry_after_is_obeyed_by_every_job(live):
    refusal = live.provider.fail(429, retry_after=3, times=1)
    first = posting(live)
    live.publish(first)
    live.wait_until(lambda: events(live, "worker.task.retry", taskId=first.id))
    second = run(live, posting(live))
    settle(live, first)

    assert_succeeded_once(live, first, second)
    assert live.provider.calls[1].at - refusal.calls[0].at >= 2.9


def test_a_rate_limit_without_headers_fails_nobody(live):
    passed = []

    def is_over_the_limit(call):
        if not (is_over := sum(call.at - at < 1 for at in passed) >= 12):
            passed.append(call.at)
        return is_over

    refusal = live.provider.fail(429, when=is_over_the_limit)
    tasks = [analysis(live) for _ in range(16)]
    run(live, *tasks)

    assert_succeeded_once(live, *tasks)
    assert len(refusal.calls) < 2 * len(live.provider.answered) and not harness.paid_twice(live)


def test_pacing_learns_the_limit_from_the_headers(embedded_stack):
    stack = embedded_stack
    harness.start(stack)
    run(stack, analysis(stack))
    cost = sum(call.reply["usage"]["input_tokens"] + call.body["max_output_tokens"] for call in stack.provider.answered)
    stack.provider.limit_tokens(4 * 60 * cost)  # four jobs a second, and the minute's allowance is used up
    stack.provider._tokens_left = cost
    run(stack, analysis(stack))
    tasks = [analysis(stack) for _ in range(20)]
    run(stack, *tasks)

    assert_succeeded_once(stack, *tasks)
    assert sum(call.status == 429 for call in stack.provider.calls) <= 10 and not harness.paid_twice(stack)


def test_lasting_trouble_ends_in_one_failure_report_with_its_reason(embedded_stack):
    """The circuit belongs to a model, so the two kinds of job can meet different trouble side by side."""
    stack = embedded_stack
    limit = {"settings.Settings.outage_limit_s": 5}
    harness.start(stack, constants=QUICK | limit, OPENAI_TIMEOUT_SECONDS=1)
    stack.provider.fail(429, when=asks_for("LinesReply"))
    stack.provider.fail(502)
    limited, broken = posting(stack), analysis(stack)
    run(stack, limited, broken)
    stack.provider.clear_faults()
    stack.provider.fault(hold=True)
    stalled = run(stack, analysis(stack))

    for task, reason, code in (
        (limited, "RATE_LIMIT", "AI_RUNTIME_TEMPORARY_RATE_LIMIT"),
        (broken, "INTERNAL_ERROR", "AI_RUNTIME_TEMPORARY_SERVER"),
        (stalled, "OPENAI_TIMEOUT", "AI_RUNTIME_TEMPORARY_TIMEOUT"),
    ):
        letter = assert_failed_once(stack, task, reason, code)
        assert task.retry_count == letter.headers["x-retry-count"] == letter.headers["x-attempts"] == 4
        assert task.ended_at - task.submitted_at >= 5 and letter.json() == task.message


def test_a_bad_key_and_an_empty_account_are_named_and_not_hammered(embedded_stack):
    stack = embedded_stack
    harness.start(stack, constants={"settings.Settings.outage_limit_s": 2, "llm.gate.ACCOUNT_PROBE_EVERY_S": 600})
    stack.provider.fail(429, "insufficient_quota", when=asks_for("LinesReply"))
    stack.provider.key = "sk-rotated"
    first = harness.jobs(stack)
    run(stack, *first)
    calls = len(stack.provider.calls)
    later = harness.jobs(stack, each=4)
    run(stack, *later)

    assert len(stack.provider.calls) == calls == 3
    for task in first + later:
        code = "AI_RUNTIME_AUTH_KEY" if task.context else "AI_RUNTIME_AUTH_QUOTA"
        assert_failed_once(stack, task, "INTERNAL_ERROR", code)
        assert events(stack, "worker.task.failed", taskId=task.id, errorCode=code)
