"""Kills the worker on both sides of every commit, publish, callback and acknowledgement of three kinds of job."""

import re
from contextlib import suppress

import pytest

from tests.worker import harness
from tests.worker.harness import analysis, doomed, events, posting, request_hash

# A halted job keeps its slots, so there must be enough for all. And the crowd must not make a job skip `/result`.
ROOMY = {"broker.topology._DELIVERY_SLOTS": 200, "spring.client._BUSY_S": 0}
SETTINGS = {"WORKER_PREFETCH_COUNT": 200, "SPRING_TIMEOUT_SECONDS": 5}
# Replies that arrive together share a commit, and the first model step reads the status only if it starts late.
UNCERTAIN = re.compile(r"commit-replies:(?!1:)|(analyse|extract):call-task_status")


def survey(stack):
    """The boundaries that each kind of job passes when nothing goes wrong."""
    tasks = {make: make(stack, requestId="survey") for make in (analysis, posting, doomed)}
    harness.run(stack, *tasks.values())
    stack.wait_until(lambda: len(events(stack, "test.boundary", boundary="deliver:ack:1:after")) >= len(tasks))
    return {
        make: {line["boundary"] for line in events(stack, "test.boundary", taskId=task.id)}
        for make, task in tasks.items()
    }


@pytest.mark.parametrize(
    ("kind_of_stack", "is_replaced"),
    [("stack", False), ("embedded_stack", False), ("embedded_stack", True)],
    ids=["postgresql", "sqlite", "sqlite-on-a-replaced-disk"],
)
def test_a_job_ends_once_wherever_its_worker_is_killed(request, kind_of_stack, is_replaced):
    stack = request.getfixturevalue(kind_of_stack)
    stack.spring.timeouts = dict.fromkeys(stack.spring.timeouts, 600)
    worker = harness.start(stack, constants=ROOMY | harness.SHORT_LEASES, JOBDRI_TEST_BOUNDARIES=1, **SETTINGS)
    boundaries = survey(stack)
    effects = {name.split(":")[1] for names in boundaries.values() for name in names}
    assert effects >= {"commit-runs", "commit-replies", "publish", "ack", "dead-letter"}
    assert effects >= {"call-running", "call-result", "call-complete", "call-finalize", "call-failed"}
    tasks = {
        make: [make(stack, requestId=name) for name in sorted(names) if not UNCERTAIN.search(name)]
        for make, names in boundaries.items()
    }
    # Runs that recover at the same instant each have to find their own dead letter.
    tasks[doomed] += [doomed(stack, requestId="deliver:dead-letter:1:after") for _ in range(10)]
    waiting = {task.id: task.message["requestId"] for kind in tasks.values() for task in kind}
    stack.publish(*(task for kind in tasks.values() for task in kind))

    def unreached():
        halted = {line["taskId"] for line in events(stack, "test.boundary")}
        return [boundary for task_id, boundary in waiting.items() if task_id not in halted]

    with suppress(AssertionError):
        stack.wait_until(lambda: not unreached(), 90, interval=0.1)
    assert not unreached()
    worker.kill()
    stored = {row[0] for row in harness.query(stack, "SELECT request_hash FROM replies")}
    assert stored <= {request_hash(call) for call in stack.provider.calls}
    stack.provider.calls.clear()
    with_result = [task for task in tasks[analysis] if task.stored]

    folder = stack.new_folder() if is_replaced else stack.folder
    harness.start(stack, folder=folder, constants=ROOMY, **SETTINGS)
    harness.wait_until_idle(stack, folder)

    harness.assert_succeeded_once(stack, *tasks[analysis], *tasks[posting])
    letters = stack.dead_letters()
    # Only the lost disk knew the cause of a job that Spring had been told of, and whose dead letter was still due.
    made_up_for = {letter.headers["x-task-id"] for letter in letters if "SPRING_TASK_CLOSED" in letter.headers.values()}
    assert bool(made_up_for) == is_replaced
    assert len(letters) == len({letter.headers["x-task-id"] for letter in letters})
    for task in tasks[doomed]:
        if task.id in made_up_for:
            assert (task.failure_reason, task.notifications) == ("VALIDATION_ERROR", ["FAILED"])
        else:
            harness.assert_failed_once(stack, task, "VALIDATION_ERROR", "INPUT_NO_COMPANY", letters)
    if is_replaced:
        asked = "".join(call.body["input"] for call in stack.provider.calls)
        answers = [task.context["questions"][0]["answer"].split(". ") for task in with_result]
        assert answers and not any(all(sentence in asked for sentence in answer) for answer in answers)
    else:
        assert stored and not stored & {request_hash(call) for call in stack.provider.calls}
