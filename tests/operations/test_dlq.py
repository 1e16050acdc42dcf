"""`jobdri dlq`."""

import json
import time

import amqp
import pytest

from tests.operations.watching import error_of, output_of
from tests.support import samples
from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE, QUEUES, TASK_NAMES

TEXT = "비밀스러운 지원자의 문장"


@pytest.fixture
def stack(embedded_stack):
    return embedded_stack


def bury(stack, body, queue=POSTING_QUEUE, **headers):
    with stack.broker.channel() as channel:
        channel.basic_publish(amqp.Message(body, application_headers=headers), "", f"{queue}.dlq")


def buried(stack, task, **headers):
    bury(stack, json.dumps(task.message, ensure_ascii=False).encode(), QUEUES[task.type], **headers)
    return task


def bodies(stack):
    return [letter.body for letter in stack.dead_letters()]


def test_the_list_explains_each_letter_and_leaves_the_queue_as_it_was(stack):
    failed = buried(stack, stack.spring.posting(TEXT), **{"x-error-code": "INPUT_NO_COMPANY"})
    buried(stack, stack.spring.posting(TEXT), **{"x-error-code": TEXT, "x-failure-reason": TEXT, "x-retry-count": TEXT})
    bury(stack, TEXT.encode("cp949"), **{"x-task-id": f"\x1b[2J{TEXT}"})
    bury(stack, json.dumps(failed.message | {"userId": TEXT}).encode(), **{"x-task-id": "task-4"})
    bury(stack, b"")
    before = bodies(stack)

    as_json = stack.jobdri("dlq", "list", "--json", APP_WORKER_INTERNAL_API_KEY=None, OPENAI_API_KEY=None)
    rows, plain = output_of(as_json), stack.jobdri("dlq", "list").stdout
    assert [(row["errorCode"], row["cause"].partition(":")[0]) for row in rows] == [
        ("INPUT_NO_COMPANY", "the posting names no company"),
        (None, "it was dead-lettered without an error code"),
        ("UNUSABLE_MESSAGE", "the body is not JSON"),
        ("UNUSABLE_MESSAGE", "userId"),
        ("UNUSABLE_MESSAGE", "the body is not JSON"),
    ]
    assert [rows[index]["taskId"] for index in (0, 2, 3)] == [failed.id, None, "task-4"]
    assert all(row["letterId"] in plain for row in rows)
    assert TEXT not in as_json.stdout + plain and "\x1b" not in plain
    assert bodies(stack) == before


def test_only_letters_whose_result_spring_would_take_are_replayed(stack):
    live, failed, cancelled, unknown = (buried(stack, stack.spring.posting(TEXT)) for _ in range(4))
    failed.fail("INTERNAL_ERROR")
    cancelled.cancel()
    del stack.spring.tasks[unknown.id]
    bury(stack, b"{")
    before = bodies(stack)

    rehearsed = output_of(stack.jobdri("dlq", "replay", "--all", "--dry-run", "--discard", "--json"))
    assert [row["action"] for row in rehearsed] == ["replay"] + ["discard"] * 4
    assert bodies(stack) == before and stack.depth(POSTING_QUEUE) == 0

    done = stack.jobdri("dlq", "replay", "--all")
    assert done.returncode == 1 and done.stderr.endswith("1 replayed, 4 kept, 0 discarded.\n")
    reasons = ["replayed", "takes no result", "has cancelled", "does not know", "not JSON"]
    assert all(reason in line for reason, line in zip(reasons, done.stdout.splitlines(), strict=True))
    [queued] = stack.broker.peek(POSTING_QUEUE)
    assert (queued.json(), queued.properties["delivery_mode"]) == (live.message, 2)
    assert bodies(stack) == before[1:]

    assert "no dead letter has the id typo" in error_of(stack.jobdri("dlq", "replay", failed.id, "typo", "--discard"))
    assert stack.jobdri("dlq", "replay", failed.id, rehearsed[4]["letterId"], "--discard").returncode == 0
    assert bodies(stack) == before[2:4]
    assert stack.jobdri("dlq", "replay", "--discard").returncode == 2


def test_a_letter_stays_unless_spring_answers_and_the_broker_takes_it(stack, dead_port):
    buried(stack, stack.spring.posting(TEXT))

    def error(**environment):
        line = error_of(stack.jobdri("dlq", "replay", "--all", "--discard", **environment))
        stack.wait_until(lambda: stack.depth(f"{POSTING_QUEUE}.dlq") == 1)
        return line

    assert "Spring refused APP_WORKER_INTERNAL_API_KEY" in error(APP_WORKER_INTERNAL_API_KEY="wrong")
    assert "RabbitMQ is not answering" in error(RABBITMQ_PORT=dead_port)
    assert "RABBITMQ_PASSWORD" in error(RABBITMQ_PASSWORD="wrong")
    assert "RABBITMQ_VHOST" in error(RABBITMQ_VHOST="absent")
    with stack.broker.channel() as channel:
        channel.queue_delete(POSTING_QUEUE)
        assert "queue does not exist" in error()
        channel.queue_declare(
            POSTING_QUEUE, durable=True, arguments={"x-max-length": 0, "x-overflow": "reject-publish"}
        )
        assert "refused the message" in error()


def test_missing_queues_are_empty_and_are_not_created(stack):
    buried(stack, stack.spring.posting(TEXT))
    with stack.broker.channel() as channel:
        channel.queue_delete(f"{ANALYSIS_QUEUE}.dlq")
    assert len(output_of(stack.jobdri("dlq", "list", "--json"))) == 1
    with pytest.raises(amqp.NotFound):
        stack.depth(f"{ANALYSIS_QUEUE}.dlq")


def test_replayed_letters_succeed_once_the_cause_is_gone(stack):
    stack.up()
    stack.provider.fail(400)
    failed = stack.spring.posting(samples.posting(1).text)
    stack.publish(failed)
    stack.wait_until(lambda: stack.jobdri("runs", "list", "--status", "failed").stdout)
    stack.provider.clear_faults()
    failed.reopen()
    old = buried(stack, stack.spring.analysis(samples.letter(2), submittedAt=time.time() - 3600))
    called = stack.spring.analysis(samples.letter(3), submittedAt=time.time() - 3600)
    headers = {"task": TASK_NAMES[called.type], "id": "call-1", "expires": "2020-01-01T00:00:00+00:00"}
    bury(stack, json.dumps([[called.message], {}, {}]).encode(), ANALYSIS_QUEUE, **headers)

    assert stack.jobdri("dlq", "replay", "--all").returncode == 0
    stack.wait_for()
    assert [task.status for task in (failed, old, called)] == ["SUCCEEDED"] * 3
    assert stack.dead_letters() == []
