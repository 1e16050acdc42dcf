"""The ways to start a worker, and the settings that stop it from starting."""

import json

import amqp
import pytest

from tests.support import samples
from tests.support.provider import asks_for
from tests.support.stack import SPRING_QUEUES
from tests.worker import harness

CELERY = ("celery", "-A", "jobdri_tasks", "worker", "-Q")


@pytest.mark.parametrize(
    ("command", "name", "value"),
    [
        (("jobdri", "up"), "OPENAI_API_KEY", None),
        (("jobdri", "up"), "WORKER_PREFETCH_COUNT", "0"),
        (("jobdri", "up"), "DATABASE_URL", "mysql://user:secret@127.0.0.1/jobdri"),
        (("jobdri", "worker"), "CATEGORIES_FILE", "missing.json"),
        (("jobdri", "worker"), "DATA_DIR", "/dev/null/secret"),
        ((*CELERY, "jobdri.delivery"), "APP_WORKER_INTERNAL_API_KEY", None),
        ((*CELERY, "jobdri.delivery"), "RABBITMQ_PORT", "secret"),
    ],
)
def test_a_missing_or_bad_setting_stops_start_up_with_one_line(embedded_stack, command, name, value):
    ended = embedded_stack.run(*command, **{name: value})

    [line] = (ended.stdout + ended.stderr).splitlines()
    assert ended.returncode != 0 and name in line and "secret" not in line


def test_one_plain_celery_worker_per_queue_migrates_together_and_does_both_jobs(stack):
    (stack.folder / ".env").write_text("OPENAI_ANALYSIS_MODEL=gpt-4.1\n")
    for queue in (*SPRING_QUEUES, *harness.STEP_QUEUES, "jobdri.delivery"):
        stack.start(*CELERY, queue)
    stack.wait_until(lambda: len(harness.events(stack, "worker.consumer.started")) == 5, 90)
    tasks = harness.jobs(stack)
    harness.run(stack, *tasks)

    harness.assert_succeeded_once(stack, *tasks)
    assert {request["model"] for request in stack.provider.requests} == {"gpt-4.1", "gpt-4o-mini"}
    assert all(process.running for process in stack.processes)


def test_a_celery_users_flags_limit_each_queue_and_never_make_intake_wait_for_the_model(embedded_stack):
    stack = embedded_stack
    flags = "-l INFO -c 2 -n mine@%h -P solo -E --autoscale 4,1 --prefetch-multiplier 1 -X jobdri.api.steps"
    worker = stack.up(*CELERY[:-1], *flags.split())
    held = stack.provider.fault(hold=True, when=asks_for("OverallReply"))
    letters = [harness.analysis(stack) for _ in range(5)]
    stack.publish(*letters)
    stack.wait_until(lambda: held.calls[1:] and all(task.status == "RUNNING" for task in letters))
    posting = harness.run(stack, harness.posting(stack))
    assert len(held.calls) == 2 and not stack.broker.consumers("jobdri.api.steps")
    held.release()
    harness.settle(stack, *letters)

    harness.assert_succeeded_once(stack, posting, *letters)
    assert worker.stop() == 0


def test_a_public_task_that_is_called_outside_a_worker_says_how_to_send_it(embedded_stack):
    script = "from jobdri_tasks.tasks import execute_analysis; execute_analysis({'taskId': '자기소개서'})"
    assert "send it with `delay`" in embedded_stack.run("python", "-c", script).stderr


def test_the_previous_workers_settings_keep_their_meaning(embedded_stack):
    stack = embedded_stack
    names = {"EXCHANGE": "work", "QUEUE": "letters", "ROUTING_KEY": "letter", "DLQ": "letters.dead"}
    harness.start(
        stack,
        queues=[SPRING_QUEUES[1]],
        **{f"APP_WORKER_ANALYSIS_{name}": value for name, value in names.items()},
        WORKER_ANALYSIS_CONCURRENCY_LIMIT=2,
        WORKER_MAX_RETRY_COUNT=1,
        APP_WORKER_ANALYSIS_PROMPT_MAX_CHARS=15_000,
        JOB_POSTING_CLASSIFICATION_CONFIDENCE_THRESHOLD=1,
    )
    held = stack.provider.fault(hold=True, when=asks_for("OverallReply"))
    no_download = stack.provider.fail(400, "failed_to_download_image", when=asks_for("ImageReply"))
    letters = [harness.analysis(stack) for _ in range(5)]
    too_long = stack.spring.analysis(samples.letter(questions=5, chars=4000))
    with stack.broker.channel() as channel:
        for task in (*letters, too_long):
            channel.basic_publish(amqp.Message(json.dumps(task.message)), "work", "letter")
    stack.wait_until(lambda: held.calls[1:] and all(task.status == "RUNNING" for task in letters))

    unsure, unreadable = harness.posting(stack), stack.spring.posting(images=1, maxRetryCount=0)
    harness.run(stack, unsure, unreadable)  # a backlog of analyses holds up no posting
    assert len(held.calls) == 2
    held.release()
    harness.settle(stack, *letters, too_long)

    harness.assert_succeeded_once(stack, *letters)
    assert (unsure.status, unsure.postings) == ("SUCCEEDED", [])
    assert (unreadable.status, len(no_download.calls)) == ("FAILED", 2)
    harness.assert_failed_once(
        stack, too_long, "VALIDATION_ERROR", "INPUT_TOO_LARGE", stack.broker.peek("letters.dead")
    )
