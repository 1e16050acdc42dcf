"""The app as a Celery user meets it, through the shipped examples."""

import json
import sys
from pathlib import Path

import pytest

from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.settings import Settings
from tests.operations.watching import assert_log_is_json
from tests.support import samples
from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE
from tests.support.stack import Stack

EXAMPLES = Path(__file__).parents[2] / "examples"
CALLERS = {"python": (sys.executable, EXAMPLES / "celery_delay.py"), "shell": ("sh", EXAMPLES / "celery_call.sh")}
TEXT = "회사 이름이 없는 비밀스러운 글입니다"


@pytest.fixture(scope="module", params=["redis", "no redis"])
def stack(request, servers):
    with Stack(servers, embedded=request.param == "no redis") as stack:
        stack.up()
        yield stack


def call(stack, caller, message):
    file = stack.folder / "message.json"
    file.write_text(json.dumps(message, ensure_ascii=False), "utf-8")
    return stack.run(*CALLERS[caller], file, timeout=30)


@pytest.mark.parametrize("caller", CALLERS)
def test_a_caller_learns_how_the_whole_job_ended(stack, caller):
    letters = len(stack.dead_letters())
    good = (
        stack.spring.analysis(samples.letter(1)) if caller == "python" else stack.spring.posting(samples.posting().text)
    )
    bad = stack.spring.posting(TEXT)
    unusable = stack.spring.posting(TEXT).message | {"userId": TEXT}
    succeeded, failed, refused = (call(stack, caller, message) for message in (good.message, bad.message, unusable))

    assert succeeded.returncode == 0, succeeded.stderr
    if stack.redis or caller == "python":
        assert "SUCCEEDED" in succeeded.stdout and good.id in succeeded.stdout and good.status == "SUCCEEDED"
        assert failed.returncode != 0 and "INPUT_NO_" in failed.stderr and bad.status == "FAILED"
        assert refused.returncode != 0 and "UNUSABLE_MESSAGE: userId" in refused.stderr
    else:
        assert "jobdri runs show" in succeeded.stderr
    stack.wait_for(good, bad)
    assert (good.status, bad.status) == ("SUCCEEDED", "FAILED")
    stack.wait_until(lambda: len(stack.dead_letters()) == letters + 2)
    assert not any(TEXT in done.stdout + done.stderr for done in (succeeded, failed, refused))


def test_celery_result_without_redis_says_why_it_cannot_answer(embedded_stack):
    done = embedded_stack.run("celery", "-A", "jobdri_tasks", "result", "some-id", timeout=15)
    assert done.returncode != 0 and "REDIS_URL" in done.stderr


def test_a_plain_celery_worker_per_queue_completes_both_kinds_of_job(embedded_stack):
    stack = embedded_stack
    workers = [
        stack.start("celery", "-A", "jobdri_tasks", "worker", "-Q", name) for name in Topology(Settings()).queues
    ]
    stack.wait_until(lambda: all(worker.events("worker.consumer.started") for worker in workers), 90)
    tasks = stack.spring.analysis(samples.letter(2)), stack.spring.posting(samples.posting(2).text)
    stack.publish(*tasks)
    stack.wait_for(*tasks)
    assert [task.status for task in tasks] == ["SUCCEEDED"] * 2
    assert [stack.broker.consumers(queue) for queue in (ANALYSIS_QUEUE, POSTING_QUEUE)] == [1, 1]
    for worker in workers:
        assert worker.running
        assert_log_is_json(worker)
