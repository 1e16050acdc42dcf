"""An unusable message goes to the dead-letter queue as it came, and the worker carries on."""

import json
import uuid
import zlib

import amqp
import pytest

from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE
from tests.worker import harness

JOB = {"taskId": "0b9c7c1e", "taskType": "ANALYSIS", "userId": 1, "mockApplyId": 2}
TASK = {"task": "jobdri.analysis.execute", "id": "7d1f"}
LINK = {"task": "jobdri.runs.deliver", "args": ["x"], "kwargs": {}, "options": {}}
UNUSABLE = {
    "empty": (b"", {}),
    "not JSON": ("자기소개서 {".encode(), {}),
    "not UTF-8": ('{"rawText": "채용"}'.encode("euc-kr"), {}),
    "a list": ([1, 2], {}),
    "null": (None, {}),
    "no fields": ({}, {}),
    "unknown task type": (JOB | {"taskType": "PAYMENT"}, {}),
    "no application": (JOB | {"mockApplyId": None}, {}),
    "a path as task id": (JOB | {"taskId": "../result"}, {}),
    "NUL in the task id": (JOB | {"taskId": "a\0b"}, {}),
    "a line break after the task id": (JOB | {"taskId": "ab\n"}, {}),
    "user id out of range": (JOB | {"userId": 2**70}, {}),
    "a number of 5,000 digits": (b'{"userId": ' + b"9" * 5000 + b"}", {}),
    "a time that is none": (JOB | {"submittedAt": "어제"}, {}),
    "a time out of range": (JOB | {"submittedAt": 1e300}, {}),
    "a typed object": ({"__type__": "nothing", "__value__": 1}, {}),
    "protocol 1": ({"task": "jobdri.runs.deliver", "args": ["x"]}, {}),
    "deep nesting": (b"[" * 200_000 + b"]" * 200_000, {}),
    "oversized": (JOB | {"rawText": "가" * 400_000}, {}),
    "unknown compression": (JOB, {"compression": "application/x-nothing"}),
    "false compression": (JOB, {"compression": "application/x-gzip"}),
    "no Celery id": ([[JOB], {}, {}], {"task": TASK["task"]}),
    "not a Celery body": (JOB, TASK),
    "two arguments": ([[JOB, JOB], {}, {}], TASK),
    "keyword arguments": ([[], {"message": JOB}, {}], TASK),
    "a chain": ([[JOB], {}, {"chain": [LINK]}], TASK),
    "a callback": ([[JOB], {}, {"callbacks": [LINK]}], TASK),
    "an internal task": ([["run"], {}, {}], TASK | {"task": "jobdri.runs.deliver"}),
    "an internal task with a job": ([[JOB], {}, {}], TASK | {"task": "jobdri.analysis.analyse"}),
    "one of Celery's tasks": ([[JOB], {}, {}], TASK | {"task": "celery.backend_cleanup"}),
    "the other kind's task": ([[JOB], {}, {}], TASK | {"task": "jobdri.job_posting.ingest"}),
    "a table as task name": ([[JOB], {}, {}], TASK | {"task": {"a": 1}}),
}


@pytest.fixture(scope="module")
def module_stack(servers):
    with harness.running(servers, embedded=True, WORKER_PREFETCH_COUNT=2) as stack:
        yield stack


@pytest.mark.parametrize("queue", [ANALYSIS_QUEUE, POSTING_QUEUE])
def test_unusable_messages_are_dead_lettered_intact(live, queue):
    sent = {}
    for name, (body, headers) in UNUSABLE.items():
        sent[name] = body if isinstance(body, bytes) else json.dumps(body).encode()
        live.publish_raw(queue, sent[name], headers | {"case": name}, content_type="application/json")
    good = harness.jobs(live)
    harness.run(live, *good)
    live.wait_until(lambda: live.depth(f"{queue}.dlq") >= len(sent))

    letters = {letter.headers["case"]: letter for letter in live.dead_letters(queue) if "case" in letter.headers}
    assert letters.keys() == sent.keys()
    for name, letter in letters.items():
        assert letter.body == sent[name] and UNUSABLE[name][1].items() <= letter.headers.items(), name
    assert {call.task_id for call in live.spring.calls} <= {None, *(task.id for task in good)}
    harness.assert_succeeded_once(live, *good)


@pytest.mark.parametrize(
    "headers",
    [
        {"timelimit": "soon"},
        {"timelimit": [1, 2, 3]},
        {"retries": "many", "group": 5, "shadow": {"a": 1}, "root_id": [1]},
        {"eta": "내일"},
        {"eta": "2999-01-01T00:00:00+00:00"},
        {"expires": "2001-01-01T00:00:00+00:00"},
        {"jobdri_origin": "forged", "jobdri_queue": "elsewhere"},
    ],
    ids=str,
)
def test_a_job_with_odd_celery_headers_is_done_or_dead_lettered_and_never_vanishes(live, headers):
    task = harness.analysis(live)
    live.publish(task, celery=True, headers=headers)

    live.wait_until(lambda: not task.live or harness.dead_letters(live, task), 15, interval=0.1)
    assert (task.status, len(harness.dead_letters(live, task))) in {("SUCCEEDED", 0), ("PENDING", 1)}


def test_the_dead_letter_of_a_compressed_job_agrees_with_its_headers(live):
    task = harness.doomed(live)
    body = zlib.compress(json.dumps(task.message).encode())
    live.publish_raw(POSTING_QUEUE, body, {"compression": "application/x-gzip"})
    harness.settle(live, task)

    [letter] = [letter for letter in live.dead_letters() if letter.headers.get("x-task-id") == task.id]
    assert json.loads(zlib.decompress(letter.body) if "compression" in letter.headers else letter.body) == task.message


def test_a_message_for_a_task_that_spring_does_not_know_is_dropped_unpaid(live):
    task_id = str(uuid.uuid4())
    live.publish(JOB | {"taskId": task_id})

    live.wait_until(lambda: harness.events(live, "worker.task.completed", taskId=task_id, status="CANCELLED"))
    assert not live.provider.calls and not live.spring.calls_to("analysis_context")


def test_a_damaged_step_message_does_not_go_round_for_ever(live):
    step = {"task": "jobdri.runs.deliver", "id": "1"}
    for run_id, headers in (("gone", {"jobdri_origin": "깨진 값"}), ({"runId": "표"}, {"case": "no id"})):
        body = json.dumps([[run_id], {}, {}]).encode()
        message = amqp.Message(body, application_headers=step | headers, content_type="application/json")
        with live.broker.channel() as channel:
            channel.basic_publish(message, "", "jobdri.delivery")

    live.wait_until(lambda: harness.events(live, "worker.recovery.run_missing", runId="gone", startsOver=False))
    live.wait_until(lambda: any(letter.headers.get("case") == "no id" for letter in live.dead_letters()))


def test_properties_that_are_not_text_stop_no_worker(live):
    before = live.depth(f"{ANALYSIS_QUEUE}.dlq")
    live.publish_raw(ANALYSIS_QUEUE, b"{}", message_id=b"\xff\xfe")
    task = harness.analysis(live)
    live.publish(task)

    harness.settle(live, task, timeout=15)
    with live.broker.channel() as channel:  # the test's own client could not read that letter either
        assert channel.queue_purge(f"{ANALYSIS_QUEUE}.dlq") == before + 1
    harness.assert_succeeded_once(live, task)
