"""Metrics, logs, traces and Celery's own reports, after one worker has seen jobs of every ending."""

import base64
import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from celery import Celery
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.operations.watching import assert_log_is_json, get, scrape, total, wait_healthy
from tests.support import provider, samples, spring
from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE
from tests.support.fake import Answer, Fake
from tests.support.provider import asks_for
from tests.support.stack import Stack

PLANTED = "해오라기 PLANTEDTEXT"
PASSWORDS = {"broker": "broker-pw-51d2", "redis": "redis-pw-90c4", "database": "jobdri-test"}
TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 3, 5, 10, 30, 60, 120, 300, 600, 900, 1800, float("inf")]
TYPES = {"analysis", "jobposting", "unknown"}
REASONS = {"rate_limit", "queue_timeout", "timeout", "validation_error", "internal_error", "unknown"}
OPERATIONS = {"analysis-final", "analysis-recovery"} | {f"job-posting-{x}" for x in ("extract", "classify", "generate")}
ENDED = {"succeeded", "failed"}
HISTOGRAMS = {
    "worker_task_queue_wait_duration_seconds": {},
    "worker_task_processing_duration_seconds": {"outcome": ENDED | {"retry"}},
    "llm_request_duration_seconds": {"operation": OPERATIONS, "outcome": ENDED | {"fallback"}},
    "worker_internal_api_duration_seconds": {
        "endpoint": set(spring.Spring.endpoints),
        "method": {"GET", "POST"},
        "outcome": ENDED | {"not_found"},
    },
    "worker_context_fetch_duration_seconds": {
        "endpoint": {"analysis_context", "job_posting_context"},
        "outcome": ENDED,
    },
    "worker_callback_duration_seconds": {
        "endpoint": {name for name in spring.Spring.endpoints if name.endswith(("complete", "finalize", "failed"))},
        "outcome": ENDED,
    },
}
OTHERS = {
    "worker_task_inflight": {},
    "worker_task_concurrency_limit": {},
    "worker_message_duplicate_total": {},
    "worker_task_retry_count_total": {"reason": REASONS},
    "worker_llm_request_errors_total": {"operation": OPERATIONS, "error_type": REASONS},
    "worker_dlq_publish_total": {"reason": REASONS, "outcome": {"published", "failed"}},
}


class Collector(Fake):
    def identify(self, call):
        pass

    async def answer(self, call):
        return Answer(200, b"", {"Content-Type": "application/x-protobuf"})

    def spans(self, trace_id):
        exports = [ExportTraceServiceRequest.FromString(call.raw) for call in self.calls]
        scopes = [scope for export in exports for resource in export.resource_spans for scope in resource.scope_spans]
        return [span for scope in scopes for span in scope.spans if span.trace_id.hex() == trace_id]


@contextmanager
def celery_events(url):
    """The events that Flower would get."""
    events, listening, app = [], threading.Event(), Celery(broker=url, set_as_current=False)
    with app.connection() as connection:
        receiver = app.events.Receiver(connection, handlers={"*": events.append})
        receiver.on_consume_ready = lambda *_, **__: listening.set()
        thread = threading.Thread(target=lambda: list(receiver.consume(wakeup=False)), daemon=True)
        thread.start()
        assert listening.wait(30)
        try:
            yield events
        finally:
            receiver.should_stop = True
            thread.join()


def letter(seed):
    context = samples.letter(seed, questions=1)
    context["questions"][0]["answer"] += f" 저는 {PLANTED} 일을 맡았습니다."
    return context | {"companyName": PLANTED}


def posting(seed):
    return samples.posting(seed).text.replace("회사명: ", f"회사명: {PLANTED}")


def with_passwords(stack):
    user, password = f"user-{stack.broker.vhost}", PASSWORDS["broker"]
    stack.rabbitmq.ctl("add_user", user, password)
    stack.rabbitmq.ctl("set_permissions", "-p", stack.broker.vhost, user, ".*", ".*", ".*")
    with stack.redis.connect() as client:
        client.execute_command("ACL", "SETUSER", "worker", "on", f">{PASSWORDS['redis']}", "~*", "&*", "+@all")
    redis_url = stack.redis_url.replace("//", f"//worker:{PASSWORDS['redis']}@")
    stack.environment |= {"RABBITMQ_USERNAME": user, "RABBITMQ_PASSWORD": password, "REDIS_URL": redis_url}


@pytest.fixture(scope="module")
def seen(servers):
    with Stack(servers) as stack, Collector() as collector, celery_events(stack.broker.url) as events:
        with_passwords(stack)
        export = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.port}", "OTEL_BSP_SCHEDULE_DELAY": 200}
        worker = wait_healthy(stack.up(LOG_LEVEL="DEBUG", WORKER_ANALYSIS_CONCURRENCY_LIMIT=7, **export))
        seen = SimpleNamespace(stack=stack, worker=worker, collector=collector, events=events, at_start=scrape(worker))
        succeed(seen, stack)
        stumble(seen, stack)
        stack.wait_until(lambda: total(scrape(worker), "jobdri_runs_total") == len(stack.spring.tasks))
        stack.wait_until(lambda: total(scrape(worker), "jobdri_dead_letters") == len(stack.dead_letters()) == 7)
        stack.wait_until(lambda: total(scrape(worker), "worker_recovery_spool_pending") == 0)
        stack.wait_until(lambda: len(worker.events("queue.consume.failed", errorCode="UNUSABLE_MESSAGE")) == 4)
        stack.wait_until(lambda: len(worker.events("worker.task.failed")) == 3)
        seen.samples = scrape(worker)
        yield seen


def succeed(seen, stack):
    """Two jobs, looked at while they are with the model, and while Spring is not taking one's result."""
    held, refusing = stack.provider.fault(hold=True), stack.spring.fault("analysis_complete", status=500)
    seen.analysis, seen.posting = stack.spring.analysis(letter(1), userId=7), stack.spring.posting(posting(1))
    stack.publish(seen.analysis, celery=True)
    stack.publish(seen.posting, headers={"traceparent": f"00-{TRACE}-{CALLER}-01"})
    stack.wait_until(lambda: len(held.calls) == 3)
    seen.in_flight = scrape(seen.worker)
    nodes = {event["hostname"] for event in stack.wait_until(lambda: two_nodes(seen.events))}
    inspect = ("celery", "-A", "jobdri_tasks", "inspect", "-t", "20", "-d", ",".join(nodes))
    commands = [(*inspect, what) for what in ("active", "reserved", "conf", "report", "stats")]
    asked = [stack.start(*command) for command in [*commands, ("celery", "-A", "jobdri_tasks", "report")]]
    assert [process.wait() for process in asked] == [0] * len(asked)
    seen.inspected = {f"{each.command[3]} {each.command[-1]}": each.output() for each in asked}
    stack.provider.clear_faults()
    stack.wait_until(lambda: refusing.calls and total(scrape(seen.worker), "worker_recovery_spool_pending") == 1)
    stack.spring.clear_faults()
    stack.wait_for()


def two_nodes(events):
    return len({event["hostname"] for event in events}) == 2 and list(events)


def stumble(seen, stack):
    """Every server's error quotes the applicant, as real ones do."""

    def run(task):
        stack.publish(task)
        stack.wait_for(task)
        stack.provider.clear_faults()
        stack.spring.clear_faults()
        return task

    quoting = {"message": f"{PLANTED} {provider.API_KEY}"}
    stack.publish(seen.analysis)
    run(stack.spring.analysis(letter(1), userId=7))
    stack.provider.fail(429, error=quoting, retry_after=0.1, times=1)
    stack.provider.fault(body=stack.provider.envelope(PLANTED), when=asks_for("ChoiceReply"))
    run(stack.spring.posting(posting(2)))
    stack.provider.fail(400, error=quoting)
    seen.failed = run(stack.spring.analysis(letter(3)))
    stack.provider.fault(body=stack.provider.envelope(json.dumps({"task": PLANTED})))
    run(stack.spring.posting(posting(4), images=1))
    stack.spring.fault("analysis_complete", status=400, body=stack.spring.error_body(400) | {"error": [PLANTED]})
    run(stack.spring.analysis(letter(5)))
    stack.publish_raw(POSTING_QUEUE, PLANTED.encode())
    stack.publish(seen.posting.message | {"userId": PLANTED, "submittedAt": PLANTED})
    stack.publish_raw(ANALYSIS_QUEUE, json.dumps([[PLANTED], {}, {}]).encode(), {"task": PLANTED, "id": PLANTED})
    stack.publish_raw(ANALYSIS_QUEUE, PLANTED.encode(), {"compression": PLANTED}, content_type="application/json")


@pytest.mark.parametrize("name", HISTOGRAMS | OTHERS)
def test_the_backends_metrics_keep_their_labels_values_and_buckets(seen, name):
    allowed = {"task_type": TYPES} | (HISTOGRAMS | OTHERS)[name]
    series = [each for each in seen.samples if each.name == (f"{name}_count" if name in HISTOGRAMS else name)]
    assert {each.labels["task_type"] for each in series} >= {"analysis", "jobposting"}
    for each in series:
        assert each.labels.keys() == allowed.keys()
        assert all(value in allowed[label] for label, value in each.labels.items()), each
    if name in HISTOGRAMS:
        assert sorted({float(each.labels["le"]) for each in seen.samples if each.name == f"{name}_bucket"}) == BUCKETS


def test_one_scrape_counts_what_happened_in_every_process(seen):
    def count(name, **labels):
        return total(seen.samples, name, **labels)

    assert count("worker_task_queue_wait_duration_seconds_count") == 7
    outcomes = ("succeeded", "failed", "retry")
    assert [count("worker_task_processing_duration_seconds_count", outcome=each) for each in outcomes] == [4, 3, 1]
    assert count("worker_task_retry_count_total", task_type="jobposting", reason="rate_limit") == 1
    assert count("worker_llm_request_errors_total", operation="job-posting-extract", error_type="rate_limit") == 1
    assert count("llm_request_duration_seconds_count") == len(seen.stack.provider.requests)
    assert count("llm_request_duration_seconds_count", outcome="fallback") == 1
    for endpoint in seen.stack.spring.endpoints:
        calls = seen.stack.spring.calls_to(endpoint)
        assert count("worker_internal_api_duration_seconds_count", endpoint=endpoint) == len(calls)
    assert count("worker_callback_duration_seconds_count", endpoint="analysis_failed", outcome="succeeded") == 2
    assert count("worker_dlq_publish_total", outcome="published", reason="validation_error") == 7
    assert count("worker_message_duplicate_total", task_type="analysis") == 1
    assert count("worker_task_concurrency_limit", task_type="analysis") == 7
    assert (total(seen.in_flight, "worker_task_inflight"), count("worker_task_inflight")) == (2, 0)


def test_tokens_cost_cache_circuit_and_depths_are_measured(seen):
    def count(name, **labels):
        return total(seen.samples, name, **labels)

    usage = [call.reply["usage"] for call in seen.stack.provider.answered if call.body["model"] == "gpt-4.1-mini"]
    read, written = (sum(each[f"{kind}_tokens"] for each in usage) for kind in ("input", "output"))
    assert count("jobdri_llm_tokens_total", model="gpt-4.1-mini", kind="input") == read > 0
    assert count("jobdri_llm_tokens_total", model="gpt-4.1-mini", kind="output") == written
    assert count("jobdri_llm_cost_usd_total", model="gpt-4.1-mini") == pytest.approx((read * 0.4 + written * 1.6) / 1e6)
    assert count("jobdri_llm_cache_total", operation="analysis-final", outcome="hit") == 2
    assert count("jobdri_runs_total", status="FAILED", error_code="SPRING_REFUSED") == 1
    assert count("jobdri_dead_letters", task_type="analysis") == 4
    assert count("jobdri_healthy") == 3
    labels = defaultdict(list)
    for each in seen.samples:
        labels[each.name] += each.labels.values()
    assert sorted(labels["jobdri_llm_circuit_open"]) == ["gpt-4.1-mini", "gpt-4o-mini"]
    assert {ANALYSIS_QUEUE, POSTING_QUEUE} < set(labels["jobdri_queue_messages"])
    assert not re.search(r"[0-9a-f]{8}-|:\d", str(labels)), "a label holds an id"


def test_counters_that_alerts_watch_start_at_zero(seen):
    def series(samples):
        watched = ("worker_dlq_publish_total", "worker_task_retry_count_total", "worker_llm_request_errors_total")
        watched += ("jobdri_runs_total",)
        return {(each.name, *sorted(each.labels.items())): each.value for each in samples if each.name in watched}

    assert series(seen.at_start) == dict.fromkeys(series(seen.samples), 0)


def test_every_log_line_is_json_and_tells_a_jobs_story(seen):
    assert_log_is_json(seen.worker)
    message = seen.analysis.message
    story = seen.worker.events(taskId=seen.analysis.id)
    assert {(line["messageId"], line["requestId"], line["taskType"], line["userId"]) for line in story} == {
        (message["messageId"], message["requestId"], "ANALYSIS", 7)
    }
    assert {line["event"] for line in story} >= {
        *(f"{what}.{how}" for what in ("queue.consume", "openai.generate") for how in ("started", "completed")),
        *(f"worker.{what}.{how}" for what in ("task", "analysis", "delivery") for how in ("started", "completed")),
        *(f"worker.api.{how}" for how in ("request", "response", "failed")),
        *("worker.context.fetch.completed", "worker.result.store.completed"),
        *("worker.delivery.deferred", "worker.recovery.replayed"),
    }
    [failure] = seen.worker.events("worker.task.failed", taskId=seen.failed.id)
    assert (failure["errorCode"], failure["failureReason"]) == ("AI_RUNTIME_REQUEST_REFUSED", "VALIDATION_ERROR")


def test_a_job_is_one_trace_under_the_callers_span(seen):
    seen.stack.wait_until(lambda: sum(span.name.startswith("task") for span in seen.collector.spans(TRACE)) == 5)
    spans = seen.collector.spans(TRACE)
    names = {span.span_id.hex(): span.name for span in spans} | {CALLER: "caller"}
    children = defaultdict(set)
    for span in spans:
        children[names[span.parent_span_id.hex()]].add(span.name)
    assert children["caller"] == {f"task {step}" for step in ("intake", "extract", "classify", "generate", "deliver")}
    for step in ("extract", "classify", "generate"):
        assert f"model job-posting-{step}" in children[f"task {step}"]
    assert "spring job_posting_running" in children["task intake"]
    assert "spring job_posting_finalize" in children["task deliver"]
    sent = [call.headers["traceparent"].split("-") for call in seen.stack.spring.calls_to(task_id=seen.posting.id)]
    assert sent and all(trace == TRACE and names[span].startswith("spring") for _, trace, span, _ in sent)


def test_a_job_without_a_traceparent_is_one_trace_too(seen):
    [trace] = {line["traceId"] for line in seen.worker.events(taskId=seen.failed.id)}
    seen.stack.wait_until(lambda: "task deliver" in [span.name for span in seen.collector.spans(trace)])
    failed = {span.name for span in seen.collector.spans(trace) if span.status.code == span.status.STATUS_CODE_ERROR}
    assert failed == {"task analyse", "model analysis-final"}


def test_no_applicant_text_or_secret_reaches_an_operator(seen):
    stack = seen.stack
    commands = [("runs", "list"), ("runs", "show", seen.failed.id), ("dlq", "list"), ("dlq", "replay", "--all")]
    shell = [stack.jobdri(*command, "--json") for command in commands]
    places = seen.inspected | {
        "log": seen.worker.output(),
        "metrics": get(f"{seen.worker.url}/metrics")[1],
        "spans": b"".join(call.raw for call in seen.collector.calls).decode(errors="ignore"),
        "events": json.dumps(seen.events),
        "errors for users": str([task.error for task in stack.spring.tasks.values()]),
        "shell": "".join(done.stdout + done.stderr for done in shell),
    }
    assert {"task-received", "task-succeeded", "task-failed", "task-retried"} <= {each["type"] for each in seen.events}
    assert "jobdri.analysis.analyse" in places["inspect active"] and "broker_url" in places["inspect conf"]
    secrets = [*PLANTED.split(), json.dumps(PLANTED)[1:13], provider.API_KEY, spring.API_KEY, *PASSWORDS.values()]
    assert [(place, secret) for place, text in places.items() for secret in secrets if secret in text] == []
    assert [place for place, text in places.items() if any(map(is_packed, re.findall(r"[\w+/=]{200,}", text)))] == []


def is_packed(text):
    """Whether it is a message as it travels between steps: compressed, then in base64."""
    with suppress(ValueError):
        return base64.b64decode(text).startswith(b"\x78")
    return False
