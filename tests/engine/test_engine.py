"""The engine alone, on both databases, with no broker: the test plays the messages."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from jobdri_tasks.analysis.values import Context
from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.db.leases import LeaseLost
from jobdri_tasks.llm.replies import replies
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.runs import store, upkeep
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.entrance import Entrance
from jobdri_tasks.runs.run import Kind, Run, Source, Status, Step
from jobdri_tasks.runs.store import runs
from jobdri_tasks.settings import Settings, SettingsError
from tests.support import samples
from tests.support.provider import asks_for


@pytest.fixture
def engine(db, provider):
    settings = Settings(openai_api_key=provider.key, openai_base_url=provider.url)
    engine = Engine(settings, db, {Source.SHELL: Entrance(load_categories())})
    yield engine
    engine.models.close()


def add(engine, run_id, letter=None, owner="user:1"):
    if letter:
        kind, step, given = Kind.ANALYSIS, Step.ANALYSE, {"context": Context.model_validate(letter).wire()}
    else:
        kind, step, given = Kind.POSTING, Step.EXTRACT, {"rawText": samples.posting(1).text}
    run = Run(id=run_id, kind=kind, source=Source.SHELL, owner=owner, max_retries=3, input=given, step=step)
    assert engine.add(run)
    return run


def make_due(engine):
    engine.db.execute(runs.update().values(due_at=0))


def finish(engine, run):
    step = run.step
    while step:
        make_due(engine)
        step = engine.advance(run.id, step).step
    return store.get(engine.db, run.id)


def test_processes_that_start_together_migrate_once(database_url):
    databases = [Database(database_url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(schema.migrate, databases))
    assert schema.is_current(databases[0])


def test_a_database_of_a_newer_release_is_left_alone(db):
    db.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(SettingsError, match="newer release"):
        schema.migrate(db)


def test_a_holder_that_outlived_its_lease_can_neither_write_nor_renew(engine):
    run, leases = add(engine, "r"), engine.leases
    stalled = leases.claim(run.id, wanted_step="extract")
    assert leases.claim(run.id, wanted_step="extract") is None
    engine.db.execute(runs.update().values(lease_until=1))
    successor = leases.claim(run.id, wanted_step="extract")
    with leases.holding(run.id, stalled.fence), pytest.raises(LeaseLost):
        leases.renew()
        leases.write(run.id, stalled.fence, {"outcome": "STALE"})
    assert store.get(engine.db, run.id).lease_until == successor.lease_until
    with leases.holding(run.id, successor.fence):
        leases.renew()
    assert store.get(engine.db, run.id).lease_until > successor.lease_until


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_message_in_any_order_do_each_step_once(engine, provider, seed):
    rng, run = random.Random(seed), add(engine, "r")
    messages = [run.step] * 5
    with ThreadPoolExecutor(3) as pool:
        while messages:
            rng.shuffle(messages)
            count = rng.randint(1, 3)
            followers = pool.map(lambda step: engine.advance(run.id, step).step, messages[:count])
            messages = [*messages[count:], *filter(None, followers)]
    done = store.get(engine.db, run.id)
    assert [entry["step"] for entry in done.timeline] == ["extract", "classify", "generate", "deliver"]
    assert done.status is Status.SUCCEEDED and len(provider.answered) == len({call.raw for call in provider.answered})


def test_a_retried_step_pays_only_for_the_reply_that_it_lacks(engine, provider):
    provider.fail(503, times=2, when=asks_for("OverallReply"))
    done = finish(engine, add(engine, "r", samples.letter(1)))
    assert (done.status, done.retry_count, len(provider.answered)) == (Status.SUCCEEDED, 2, 4)
    assert [(entry["outcome"], entry["tries"]) for entry in done.timeline] == [("retry", 2), ("done", 1), ("done", 1)]
    assert done.total("inputTokens") == sum(call.reply["usage"]["input_tokens"] for call in provider.answered)


def test_an_edited_answer_alone_is_analysed_again_and_only_for_its_owner(engine, provider):
    letter = samples.letter(1)
    finish(engine, add(engine, "first", letter))
    letter["questions"][1]["answer"] += " 이 경험을 살려 안정적인 서비스를 만들겠습니다."
    assert finish(engine, add(engine, "again", letter)).total("calls") == 2
    assert finish(engine, add(engine, "other", letter, owner="user:2")).total("calls") == 4


def test_an_unusable_reply_is_not_stored_so_a_retry_asks_again(engine, provider):
    provider.text = "죄송합니다"
    failed = finish(engine, add(engine, "r", samples.letter(1)))
    assert (failed.status, failed.error_code, failed.retry_count) == (Status.FAILED, "AI_RESPONSE_PARSE_NOT_JSON", 0)
    provider.text = None
    with engine.db.transaction() as connection:
        reopened = store.reopen(connection, failed)
        assert store.reopen(connection, failed) is None
    assert finish(engine, reopened).status is Status.SUCCEEDED


def test_a_run_cancelled_during_a_step_stays_cancelled(engine, provider):
    run = add(engine, "r")

    def cancel(_call):
        with engine.db.transaction() as connection:
            store.cancel(connection, run)

    provider.hook = cancel
    assert (finish(engine, run).status, len(provider.requests)) == (Status.CANCELLED, 1)


def test_a_step_whose_outcome_can_never_be_written_fails_under_its_own_code(engine):
    def record(_connection, run):
        if run.status is Status.SUCCEEDED:
            raise ValueError("기록할 수 없습니다")

    engine.entrances[Source.SHELL].on_finish = record
    run, causes = add(engine, "r"), set()
    for _ in range(20):
        engine.db.execute(runs.update().values(due_at=0, lease_until=0))
        causes.add(engine.advance(run.id, store.get(engine.db, run.id).step).why)
    done = store.get(engine.db, run.id)
    assert (done.status, done.error_code) == (Status.FAILED, "INTERNAL_CUT_SHORT")
    assert "INTERNAL_ERROR" in causes and "DATABASE_UNAVAILABLE" not in causes


@pytest.mark.parametrize(("kills", "code"), [(7, None), (8, "INTERNAL_CUT_SHORT")])
def test_a_step_that_keeps_killing_its_process_ends_and_retries_do_not_count_as_kills(engine, provider, kills, code):
    run = add(engine, "r")
    provider.fail(503, times=3)
    for _ in range(3):
        make_due(engine)
        engine.advance(run.id, run.step)
    for _ in range(kills):
        make_due(engine)
        assert engine.leases.claim(run.id, wanted_step="extract")
        engine.db.execute(runs.update().values(lease_until=1))
    assert finish(engine, run).error_code == code


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_stalled_repairs_share_one_short_deadline_and_leave_the_circuit_closed(engine, provider, monkeypatch):
    monkeypatch.setattr("jobdri_tasks.runs.models._REPAIRS_AT_LEAST_S", 1.5, raising=False)
    engine.models._settings = engine.settings.model_copy(update={"openai_timeout_seconds": 4.5})
    provider.edit = lambda _request, reply: reply | {"questionAnalyses": reply.get("questionAnalyses", [])[:1]}
    repairs = provider.fault(hold=True, when=lambda _call: len(provider.calls) > 6)
    done = finish(engine, add(engine, "r", samples.letter(1, 5)))
    assert (done.status, len(repairs.calls)) == (Status.SUCCEEDED, 5)
    assert not any(gate.circuit.failures for gate in engine.models.gates.values())


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_prepared_statements_are_used_and_may_go_missing_as_behind_a_pooler(engine):
    before = engine.db.execute(sa.text("SHOW synchronous_commit"))[0][0]
    finish(engine, add(engine, "r", samples.letter(1)))
    assert engine.db.execute(sa.text("SELECT count(*) FROM pg_prepared_statements"))[0][0] >= 5
    assert engine.db.execute(sa.text("SHOW synchronous_commit"))[0][0] == before  # later writes wait for the disk
    engine.db.execute(sa.text("DEALLOCATE ALL"))
    assert finish(engine, add(engine, "next", samples.letter(2))).status is Status.SUCCEEDED


def test_nul_and_lone_surrogates_are_stored_whole(engine):
    run = add(engine, "r", samples.letter(1))
    engine.db.execute(runs.update().values(input={"text": "가\x00나\ud800"}))
    assert store.get(engine.db, run.id).input == {"text": "가\x00나\ud800"}


def test_an_idle_run_is_handed_to_one_sweeper(engine):
    add(engine, "fresh"), add(engine, "idle"), add(engine, "leased")
    engine.db.execute(runs.update().where(runs.c.id != "fresh").values(due_at=0))
    engine.leases.claim("leased", wanted_step="extract")
    (place,) = upkeep.idle_places(engine.db)
    assert [run.id for run in upkeep.take_idle(engine.db, *place)] == ["idle"]
    assert upkeep.take_idle(engine.db, *place) == []


def test_the_purge_takes_old_finished_runs_and_old_replies_only(engine):
    finish(engine, add(engine, "old"))
    long_ago = time.time() - 2 * 86_400
    add(engine, "live")
    engine.db.execute(runs.update().values(created_at=long_ago, finished_at=runs.c.finished_at - 2 * 86_400))
    engine.db.execute(replies.update().values(created_at=long_ago))
    finish(engine, add(engine, "recent", owner="user:2"))
    upkeep.purge(engine.db, retention_days=1)
    assert {row.id for row in engine.db.execute(runs.select())} == {"live", "recent"}
    assert {row.owner for row in engine.db.execute(replies.select())} == {"user:2"}
