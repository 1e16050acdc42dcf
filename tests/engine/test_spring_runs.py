"""Spring's runs on the engine alone, with no broker: the test plays the messages."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.runs import store
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.run import STEPS, Kind, Source, Status, Step
from jobdri_tasks.runs.store import runs
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.client import Spring, Unavailable
from jobdri_tasks.spring.entrance import SpringEntrance
from jobdri_tasks.spring.messages import Origin
from tests.support import samples
from tests.support.processes import wait_until
from tests.support.spring_tasks import POSTING


@pytest.fixture
def settings(spring, provider):
    return Settings(
        openai_api_key=provider.key,
        openai_base_url=provider.url,
        spring_api_base_url=spring.url,
        app_worker_internal_api_key=spring.key,
    )


@pytest.fixture
def engine(settings, tmp_path):
    db = Database(f"sqlite:///{tmp_path / 'runs.db'}")
    schema.migrate(db)
    dead_letters = SimpleNamespace(publish=lambda *_, **__: None)
    engine = Engine(settings, db, {Source.SPRING: SpringEntrance(settings, Spring(settings), dead_letters)})
    yield engine
    engine.models.close()
    db.engine.dispose()


def play(engine, task, step=Step.INTAKE, until=None):
    """Follows the task's message until there is none, or until it is for that step."""
    origin = Origin.received(json.dumps(task.message).encode(), {})
    for _ in range(20):
        engine.db.execute(runs.update().values(due_at=0))
        step = engine.advance(origin.message.run_id, step, lambda: origin.new_run(engine.settings)).step
        if step is until:
            return store.get(engine.db, origin.message.run_id)
    raise AssertionError(f"the run stays at {step}")


@pytest.mark.parametrize(("waited_s", "pauses"), [(1, 0), (40, 1)])
def test_deliveries_yield_to_an_intake_that_is_behind(engine, spring, monkeypatch, waited_s, pauses):
    now, slept = time.time(), []
    monkeypatch.setattr("jobdri_tasks.spring.entrance.time", SimpleNamespace(time=lambda: now, sleep=slept.append))
    task = spring.analysis(samples.letter(1), submittedAt=now - waited_s)
    assert (play(engine, task).status, len(slept)) == (Status.SUCCEEDED, pauses)


@pytest.mark.parametrize(
    ("is_busy", "outages", "endings"),
    [
        (False, 0, ["result", "complete"]),
        (True, 0, ["complete"]),
        (True, 1, ["complete", "task_status", "result", "complete"]),
    ],
)
def test_only_while_calls_queue_for_spring_is_complete_tried_alone(
    engine, spring, monkeypatch, is_busy, outages, endings
):
    monkeypatch.setattr("jobdri_tasks.spring.client._BUSY_S", 600)
    task = spring.analysis(samples.letter(1))
    client = engine.entrances[Source.SPRING].task(play(engine, task, until=Step.DELIVER)).spring
    if is_busy:
        held = spring.fault("analysis_task_status", hold=True, times=1)
        with ThreadPoolExecutor(2) as pool:  # for the client's one slot
            pool.map(lambda _: client.call(Kind.ANALYSIS, "task_status", task.id), range(2))
            wait_until(lambda: client.is_busy)
            held.release()
    spring.calls.clear()
    spring.fault("analysis_complete", status=502, times=outages)

    assert play(engine, task, Step.DELIVER).status is Status.SUCCEEDED
    assert [call.endpoint.removeprefix("analysis_") for call in spring.calls] == endings
    assert task.stored and task.notifications == ["SUCCEEDED"]


@pytest.mark.parametrize("kind", Kind)
def test_a_step_whose_write_a_database_crash_undid_is_done_again_at_no_cost(engine, spring, provider, kind):
    task = spring.analysis(samples.letter(1)) if kind is Kind.ANALYSIS else spring.posting(samples.posting(1).text)
    write, undone = engine.leases.write, []

    def lose_each_steps_first(run_id, fence, values, *args, is_durable=True):
        step = store.get(engine.db, run_id).step
        if not is_durable and step not in undone:
            undone.append(step)
            values = {"lease_until": 1}  # what the claim left, once its lease has run out
        write(run_id, fence, values, *args, is_durable=is_durable)

    engine.leases.write = lose_each_steps_first
    assert not play(engine, task).finished_at
    assert play(engine, task, Step.DELIVER).status is Status.SUCCEEDED  # the sweeper's message
    assert tuple(undone) == STEPS[kind]
    assert task.notifications == ["SUCCEEDED"] and len(task.postings) == (kind is Kind.POSTING)
    assert len(provider.calls) == len({call.raw for call in provider.calls})


def test_a_task_reopened_before_its_old_run_has_ended_runs_again(engine, spring, provider):
    task = spring.analysis(samples.letter(1))
    provider.fail(400)
    run = play(engine, task, until=Step.DELIVER)
    task.fail("VALIDATION_ERROR")  # the report went through, and the worker died before the dead letter
    engine.db.execute(runs.update().values(work=run.work | {"deadLettering": True}))
    provider.clear_faults()

    assert play(engine, task.reopen()).status is Status.SUCCEEDED
    assert task.notifications == ["FAILED", "SUCCEEDED"]


@pytest.mark.parametrize(("title", "outages", "is_paid"), [("가" * 300, 0, True), ("백엔드 개발자", 2, False)])
def test_a_stored_result_that_always_gets_500_is_computed_afresh(engine, spring, provider, title, outages, is_paid):
    done, task = (spring.posting(samples.posting(1).text) for _ in range(2))
    play(engine, done)
    ids = {"taskId": task.id, "userId": task.message["userId"]}
    task.store("JOB_POSTING_FINALIZE", done.sent | ids | {"generated": done.sent["generated"] | {"postingName": title}})
    task.worker_id = "previous:1"
    spring.fault("job_posting_finalize", status=500, times=outages)
    provider.calls.clear()

    assert play(engine, task).status is Status.SUCCEEDED
    assert len(task.postings) == 1 and bool(provider.calls) == is_paid


@pytest.mark.parametrize("step", [Step.CLASSIFY, Step.DELIVER])
def test_after_an_outage_a_status_read_does_not_expire_the_posting(engine, spring, step):
    task = spring.posting(samples.posting(1).text)
    run = play(engine, task, until=step)
    task.started_at = long_ago = time.time() - spring.timeouts[POSTING, "RUNNING"] - 5
    engine.db.execute(runs.update().values(work=run.work | {"liveAt": long_ago}, tries=3))

    assert play(engine, task, step).status is Status.SUCCEEDED
    assert len(task.postings) == 1


@pytest.mark.parametrize("result", [None, {}, [], "진행 중", {"status": None}])
def test_a_status_reply_without_a_status_is_an_outage_and_spends_no_attempt(engine, spring, result):
    spring.fault("analysis_task_status", times=5, body={"isSuccess": True, "code": "COMMON2000", "result": result})
    run = play(engine, spring.analysis(samples.letter(1)))
    assert (run.status, run.retry_count, run.timeline[0]["code"]) == (Status.SUCCEEDED, 0, "SPRING_HTTP_200")


def test_a_trickling_reply_ends_at_the_timeout_and_frees_its_slot(settings, spring):
    client, task = Spring(settings.model_copy(update={"spring_timeout_seconds": 1})), spring.posting("채용 공고입니다")
    spring.fault(trickle=5, times=1)
    with pytest.raises(Unavailable) as raised:
        client.call(Kind.POSTING, "task_status", task.id)
    assert raised.value.may_be_running

    spring.fault(trickle=0.2, times=1)
    assert [client.call(Kind.POSTING, "task_status", task.id)["status"] for _ in range(3)] == ["PENDING"] * 3
    assert client._adapter._pool.num_connections == 2


def test_a_call_that_never_connected_is_known_not_to_be_running(settings, spring):
    spring.stop()
    with pytest.raises(Unavailable) as raised:
        Spring(settings).call(Kind.POSTING, "finalize", body={})
    assert not raised.value.may_be_running
