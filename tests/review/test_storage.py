"""The schema, the outbox's guarantees, retention and the keys command."""

import json
import subprocess
import sys
import time
import unicodedata

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database, metadata
from jobdri_tasks.review import keys, tables, upkeep
from jobdri_tasks.review.outbox import Relay
from jobdri_tasks.review.tables import events
from jobdri_tasks.runs import upkeep as run_upkeep
from tests.review.client import REVISED, analysis, at_once, ingest, refusal

AGAIN = {"status": "PENDING", "finished_at": None, "due_at": 0}


def test_the_migrations_give_exactly_the_tables_of_the_code(database_url):
    db = Database(database_url)
    schema.migrate(db)
    assert set(sa.inspect(db.engine).get_table_names()) == {*metadata.tables, schema.VERSION_TABLE}
    with db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_events_that_come_again_or_late_change_nothing(api, site):
    path = api.task(analysis(charLimit=50), "approve", "evidence")
    api.ok("POST", f"{path}/evidence", {"answer": "가" * 51})
    site.work()
    task, feed = api.get(path), api.items(f"{path}/activity")
    for event in api.items("/events"):  # newest first
        site.db.execute(events.update().filter_by(id=event["eventId"]).values(AGAIN))
        site.relay.drain()
        assert (api.get(path), api.items(f"{path}/activity"), site.started) == (task, feed, [])
    assert {event["attempts"] for event in api.items("/events", status="COMPLETED")} == {2}


def test_relays_side_by_side_start_each_run_once(api, site):
    made = [api.submit() for _ in range(12)]
    at_once(4, lambda _: Relay(site.db, site.started.append, 2).drain())
    assert sorted(run.id for run in site.started) == sorted(made)


def test_an_event_is_taken_over_only_when_its_lease_has_run_out(api, site):
    mine = events.update().filter_by(aggregate_id=api.submit())
    site.db.execute(mine.values(status="PROCESSING", lease_until=time.time() + 60))
    site.relay.drain()
    assert not site.started
    site.db.execute(mine.values(lease_until=time.time()))
    site.relay.drain()
    assert len(site.started) == 1


def test_an_event_that_cannot_start_its_run_waits_and_cannot_be_replayed_yet(api, site):
    api.submit()
    Relay(site.db, lambda _: 1 / 0, 2).drain()
    [event] = api.items("/events")
    assert (event["status"], event["attempts"], event["lastErrorCode"]) == ("RETRY_WAIT", 1, "RUN_START_FAILED")
    assert refusal(api.post(f"/events/{event['eventId']}/replay"))[0] == 409
    assert api.finished(event["aggregateId"])["status"] == "SUCCEEDED"


def test_the_purge_spares_only_unfinished_tasks_and_completed_postings(api, site):
    marked = analysis(question="지워져야 하는 문항")
    gone = [api.task(marked, "approve", "evidence", "complete"), api.task(ingest(), "cancel")]
    kept = [api.task(analysis(1), "approve", "evidence"), api.task(ingest(1), "approve", "complete")]
    site.work()
    before, audited = [api.get(path) for path in kept], api.items("/audit-events")
    assert not upkeep.purge(site.db, 1) and api.get(gone[0])
    waiting = api.submit()
    while upkeep.purge(site.db, 0) | run_upkeep.purge(site.db, 0):
        pass
    assert [refusal(api.send("GET", path))[0] for path in gone] == [404, 404]
    assert [api.get(path) for path in kept] == before and before[0]["evidence"][0]["answer"] == REVISED
    assert api.items("/audit-events")[1:] == audited
    assert [event["aggregateId"] for event in api.items("/events")] == [waiting]
    assert not site.db.execute(tables.candidates.select()) and not site.db.execute(tables.idempotency.select())
    assert "지워져야" not in str([site.db.execute(table.select()) for table in metadata.tables.values()])


def test_keys_are_created_listed_and_revoked_with_no_other_setting(jobdri, database_url):
    def command(*arguments):
        return jobdri("keys", *arguments, DATABASE_URL=database_url)

    key = command("create", "--company", "한빛 취업센터", "--role", "admin").stdout.removesuffix("\n")
    command("create", "--company", unicodedata.normalize("NFD", " 한빛  취업센터"), "--role", "viewer")
    db = Database(database_url)
    found = keys.find(db, key)
    assert found.role == "admin" and command("revoke", found.id).returncode == 0 and keys.find(db, key) is None
    listed = command("list", "--json").stdout
    rows = [(row["companyId"], row["role"], bool(row["revokedAt"])) for row in json.loads(listed)]
    assert rows == [(found.company_id, "admin", True), (found.company_id, "viewer", False)] and key not in listed
    assert command("revoke", "없는 키").stderr.startswith("Error: no key has that id")


def test_the_keys_command_and_the_web_process_import_no_more_than_they_need():
    unwanted = {
        "jobdri_tasks.cli.keys": {"fastapi", "celery"},
        "jobdri_tasks.web.server": {"openai", "jobdri_tasks.analysis.pipeline", "jobdri_tasks.postings.extract"},
    }
    for module, names in unwanted.items():
        code = f"import sys, {module}; print(*sys.modules)"
        loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        assert module in loaded and not names & set(loaded.split())
