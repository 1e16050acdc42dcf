"""`jobdri runs`."""

import time
import uuid

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from jobdri_tasks.cli.main import main
from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.operations import records
from jobdri_tasks.review.tables import audit_events, events
from jobdri_tasks.runs.run import Run
from jobdri_tasks.runs.store import runs
from tests.operations.watching import error_of, output_of, wait_healthy
from tests.support import samples
from tests.support.stack import Stack

TEXT = "저는 결제 시스템을 만들었습니다"


@pytest.fixture
def invoke(database_url):
    return lambda *arguments: CliRunner().invoke(main, ["runs", *arguments], env={"DATABASE_URL": database_url})


def stored(db, **fields):
    ids = {name: str(uuid.uuid4()) for name in ("id", "task_id", "message_id", "request_id")}
    usual = {"kind": "ANALYSIS", "source": "spring", "owner": "user:7", "max_retries": 3}
    run = Run(**ids | usual | {"input": {"rawText": TEXT}, "work": {"result": TEXT}} | fields)
    db.execute(runs.insert(), vars(run))
    return run


def entry(step, outcome, code, **counts):
    return {"step": step, "outcome": outcome, "code": code, "at": 1e9, "tries": 1, "seconds": 0.5} | counts


def test_the_list_is_newest_first_and_can_be_filtered(db, invoke):
    now = time.time()
    old = stored(db, created_at=now - 3600, finished_at=now, status="FAILED", error_code="AI_RUNTIME_AUTH_KEY")
    posting = stored(db, created_at=now - 5, kind="JOB_POSTING_INGEST", source="http")
    new = stored(db, created_at=now, status="RETRYING", timeline=[entry("deliver", "wait", "SPRING_HTTP_502")])

    def listed(*options):
        result = invoke("list", *options)
        assert result.exit_code == 0 and TEXT not in result.output
        return [line.split()[0] for line in result.stdout.splitlines()[1:]]

    assert listed() == [new.id, posting.id, old.id]
    assert listed("--limit", "1") == [new.id]
    assert listed("--status", "failed", "--status", "RETRYING") == [new.id, old.id]
    assert listed("--type", "posting") == listed("--source", "http") == [posting.id]
    assert listed("--code", "AI_RUNTIME_AUTH_KEY") == [old.id]
    assert listed("--minutes", "10") == [new.id, posting.id]
    assert invoke("list", "--status", "cancelled", "--json").stdout == "[]\n"
    assert "answered with HTTP 502" in invoke("show", new.id).stdout


def test_a_run_is_shown_by_any_of_its_ids(db, invoke):
    code = "AI_RESPONSE_PARSE_TRUNCATED"
    timeline = [entry("analyse", "failed", code, inputTokens=900, outputTokens=40, usd=0.0004)]
    run = stored(db, status="FAILED", error_code=code, finished_at=2e9, timeline=timeline)
    stored(db)
    ids = [run.id, run.task_id, run.message_id, run.request_id, run.trace_id, run.traceparent, f" {run.id.upper()}\r"]
    [shown] = {invoke("show", each).stdout for each in ids}
    assert run.id in shown and "the reply was cut off" in shown
    assert " ".join(shown.split()).endswith("2001-09-09T01:46:40.000Z analyse failed 1 0.5 900 40 0.0004 - " + code)
    assert TEXT not in shown + invoke("show", run.id, "--json").stdout


def test_an_id_of_no_run_or_of_several_is_an_error(db, invoke):
    twins = [stored(db, request_id="shared") for _ in range(2)]
    shared = invoke("cancel", "shared")
    assert shared.exit_code == 1 and all(run.id in shared.stderr for run in twins)
    for odd in ("", "%", "' OR 1=1 --", "\udcff\0", "없는 작업"):
        assert invoke("show", odd).stderr.startswith("Error: no run has that id")


def test_a_companys_run_is_cancelled_and_retried_with_an_audit_trail_and_without_the_broker(db, invoke):
    run = stored(db, source="http", owner="company:acme", step="analyse")
    assert "is QUEUED" in invoke("retry", run.id).stderr
    assert invoke("cancel", run.id).stdout == f"Run {run.id} is cancelled.\n"
    assert records.find(db, run.id).status == "CANCELLED"
    assert invoke("retry", run.id).stdout == f"Run {run.id} is queued again.\n"
    assert records.find(db, run.id).status == "QUEUED"
    trail = {(row.action, row.actor_type) for row in db.execute(audit_events.select())}
    assert trail == {("AI_RUN_CANCELLED", "OPERATOR"), ("AI_RUN_RETRIED", "OPERATOR")}
    assert "AiRunRequested" in [row.type for row in db.execute(events.select())]


def test_listing_and_finding_use_indexes(tmp_path):
    db = Database(f"sqlite:///{tmp_path / 'runs.db'}")
    schema.migrate(db)
    run, sent = stored(db), []
    sa.event.listen(db.engine, "before_cursor_execute", lambda _, __, sql, values, *___: sent.append((sql, values)))
    records.newest(db, 20, status=["FAILED"])
    records.find(db, run.trace_id)
    with db.engine.connect() as connection:
        plans = [str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all()) for sql, values in sent[:2]]
    assert all("INDEX" in plan and "SCAN" not in plan and "TEMP B-TREE" not in plan for plan in plans), plans


def test_listing_needs_no_key_and_loads_neither_celery_nor_the_sdk(jobdri, tmp_path):
    schema.migrate(Database(f"sqlite:///{tmp_path / '.jobdri' / 'jobdri.db'}"))
    done = jobdri("runs", "list", "--json", PYTHONPROFILEIMPORTTIME=1)
    assert output_of(done) == []
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"celery", "kombu", "openai", "requests", "alembic", "fastapi", "redis"}


def test_a_missing_database_is_named_and_not_created(jobdri, tmp_path, servers, postgresql_url, dead_port):
    cases = {
        None: "does not exist yet",
        "sqlite:///typo/runs.db": "does not exist yet",
        servers.postgresql().url("absent"): "does not exist yet",
        postgresql_url: "has not been set up",
        postgresql_url.replace("jobdri:", "nobody:"): "refused the login",
        f"postgresql://jobdri:jobdri-test@127.0.0.1:{dead_port}/runs": "is not answering",
    }
    for url, cause in cases.items():
        line = error_of(jobdri("runs", "list", DATABASE_URL=url))
        assert cause in line and "jobdri-test" not in line
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def running(servers):
    with Stack(servers, embedded=True) as stack:
        wait_healthy(stack.up())
        yield stack


def ended(stack, task, status):
    def run():
        shown = stack.jobdri("runs", "show", task.id, "--json")
        return shown.returncode == 0 and output_of(shown)["status"] == status and output_of(shown)

    return stack.wait_until(run)


def test_a_failed_run_is_retried_only_while_spring_would_take_the_result(running, dead_port):
    running.provider.fail(400)
    task = running.spring.analysis(samples.letter(1))
    running.publish(task)
    assert ended(running, task, "FAILED")["cause"] == "the provider refused the request"
    running.provider.clear_faults()

    assert "takes no result" in error_of(running.jobdri("runs", "retry", task.id))
    away = running.jobdri("runs", "retry", task.id, SPRING_API_BASE_URL=f"http://127.0.0.1:{dead_port}")
    assert "Spring is not answering" in error_of(away)
    assert "already ended" in error_of(running.jobdri("runs", "cancel", task.id))

    task.reopen()
    assert output_of(running.jobdri("runs", "retry", task.id, "--json", OPENAI_API_KEY=None))["status"] == "QUEUED"
    timeline = ended(running, task, "SUCCEEDED")["timeline"]
    assert task.status == "SUCCEEDED"
    assert [each["outcome"] for each in timeline if each["step"] == "analyse"] == ["failed", "done"]
    assert "only one that failed" in error_of(running.jobdri("runs", "retry", task.id))


def test_cancelling_refunds_the_user_and_leaves_no_dead_letter(running):
    held = running.provider.fault(hold=True)
    task = running.spring.analysis(samples.letter(2))
    running.publish(task)
    running.wait_until(lambda: held.calls)
    done = running.jobdri("runs", "cancel", task.message["requestId"], APP_WORKER_INTERNAL_API_KEY=None)
    assert done.returncode == 0 and "will tell Spring" in done.stdout
    ended(running, task, "CANCELLED")
    running.provider.clear_faults()
    assert (task.status, task.credit) == ("FAILED", "REFUNDED")
    assert task.id not in [letter.json()["taskId"] for letter in running.dead_letters()]


def test_a_cancel_that_the_broker_missed_is_saved_and_says_so(jobdri, tmp_path, dead_port):
    db = Database(f"sqlite:///{tmp_path / '.jobdri' / 'jobdri.db'}")
    schema.migrate(db)
    run = stored(db, input="packed", step="analyse")
    line = error_of(jobdri("runs", "cancel", run.id, RABBITMQ_HOST="127.0.0.1", RABBITMQ_PORT=dead_port))
    assert "RabbitMQ" in line and "is saved" in line
    assert records.find(db, run.id).error_code == "CANCELLED"
