"""What the HTTP API promises, shown on real processes, PostgreSQL and RabbitMQ."""

from contextlib import closing, contextmanager

import psycopg2
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.llm.replies import replies
from jobdri_tasks.review.tables import activity, audit_events, events
from tests.review.client import REVISED, Client, analysis, at_once, ingest, refusal
from tests.support import samples
from tests.support.fake import Answer, Fake
from tests.support.processes import LOOPBACK, wait_until
from tests.support.provider import asks_for
from tests.support.stack import Stack

API_QUEUE = "jobdri.api.steps"
ONCE = ["AiRunRequested", "AiRunSucceeded"]


class Collector(Fake):
    """Takes OpenTelemetry's exports."""

    def identify(self, call):
        pass

    async def answer(self, call):
        return Answer(200, b"")


def answers(url):
    try:
        return requests.get(f"{url}/live", timeout=5).ok
    except requests.RequestException:
        return False


def web(stack, **environment):
    process = stack.start("jobdri", "web", **environment)
    wait_until(lambda: answers(stack.url), 60)
    return process


def up(stack, **environment):
    process = stack.start("jobdri", "up", SPRING_ENABLED="false", **environment)
    wait_until(lambda: answers(stack.url), 60)
    return process


def client(stack):
    db = Database(stack.database_url or f"sqlite:///{stack.folder}/.jobdri/jobdri.db")
    schema.migrate(db)
    return Client(stack.url, db)


def metric(stack, name, **labels):
    families = text_string_to_metric_families(requests.get(f"{stack.url}/metrics").text)
    found = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in found if labels.items() <= sample.labels.items())


@pytest.fixture(scope="module")
def running(servers):
    with Stack(servers) as stack, Collector() as stack.collector:
        export = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{LOOPBACK}:{stack.collector.port}"}
        up(stack, LOG_LEVEL="DEBUG", OTEL_BSP_SCHEDULE_DELAY=100, FASTAPI_OTEL_AUTO_CONFIGURE="true", **export)
        yield stack


@pytest.fixture
def live(running):
    yield client(running)
    running.provider.clear_faults()
    running.provider.text = None


def test_a_run_killed_right_after_its_commit_executes_after_a_restart(any_stack):
    stack = any_stack
    first, api = web(stack, RABBITMQ_PORT=stack.new_port()), client(stack)  # so its event cannot have left
    accepted = api.post("/ai-runs", analysis(), key="k")
    first.kill()
    assert accepted.status_code == 202 and not stack.provider.requests
    api.db.execute(events.update().values(lease_until=0))  # spares the test the wait for a dead process's lease

    up(stack)
    run = api.finished(accepted.json()["aiRunId"])
    assert (run["status"], len(run["candidates"]), api.event_types(run["aiRunId"])) == ("SUCCEEDED", 1, ONCE)
    assert api.post("/ai-runs", analysis(), key="k").json() == accepted.json()
    wait_until(lambda: len(api.items("/events", status="COMPLETED")) == 2)


@contextmanager
def writes_to_runs_held_back(stack):
    """A write that is waiting when the block ends is dropped, as if its process had died before sending it."""
    with closing(psycopg2.connect(stack.database_url)) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT FROM runs FOR UPDATE")
        yield
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'active'"
        )


def test_a_run_killed_right_after_the_model_answers_has_one_result(stack):
    held = stack.provider.fault(hold=True)
    first, api = up(stack), client(stack)
    run_id = api.submit(analysis(questions=2))
    wait_until(lambda: len(held.calls) == 3 and api.items("/events", status="COMPLETED"))
    with writes_to_runs_held_back(stack):
        held.release()
        wait_until(lambda: len(api.db.execute(replies.select())) == 3)
        first.kill()

    second = up(stack)
    run = api.finished(run_id)
    assert (run["status"], len(run["candidates"]), api.event_types(run_id)) == ("SUCCEEDED", 2, ONCE)
    assert len(stack.provider.requests) == 3
    wait_until(lambda: second.events(runId=run_id, step="analyse", redelivered=True))


def test_concurrent_requests_with_one_key_make_one_run(live):
    answered = at_once(20, lambda _: live.post("/ai-runs", analysis(), key="k"))
    assert {(answer.status_code, answer.text) for answer in answered} == {(202, answered[0].text)}
    assert sum("Idempotent-Replayed" not in answer.headers for answer in answered) == 1
    [run] = live.items("/ai-runs")
    assert live.finished(run["aiRunId"])["status"] == "SUCCEEDED" and live.event_types(run["aiRunId"]) == ONCE


@pytest.mark.parametrize("is_versioned", [True, False])
def test_concurrent_accepts_of_one_candidate_make_one_task(live, is_versioned):
    run = live.run()
    answered = at_once(12, lambda _: live.decide(run if is_versioned else run | {"version": None}, "ACCEPT"))
    code = "CONCURRENT_MODIFICATION" if is_versioned else "WORKFLOW_TRANSITION_ALREADY_DECIDED"
    assert [refusal(answer) for answer in answered if not answer.ok] == [(409, code)] * 11
    assert len(live.items("/tasks")) == len(live.items("/events", eventType="TaskCandidateAccepted")) == 1


def test_concurrent_rotations_leave_one_live_link(live):
    path = live.task(None, "approve")
    links = sorted(at_once(12, lambda _: live.ok("POST", f"{path}/worker-link")), key=lambda link: link["version"])
    assert [requests.get(link["url"]).status_code for link in links] == [404] * 11 + [200]
    wait_until(lambda: metric(live, "jobdri_worker_links_held", state="live"), interval=0.2)
    assert metric(live, "jobdri_review_tasks", status="WAITING_WORKER") >= 1


def test_timeouts_and_503s_spend_the_retry_budget_and_open_the_circuit(stack):
    up(stack, OPENAI_TIMEOUT_SECONDS=2, OPENAI_OUTAGE_LIMIT_SECONDS=1)
    api, provider = client(stack), stack.provider
    provider.fault(hold=True, times=1, when=asks_for("OverallReply"))
    provider.fail(503, times=1, when=asks_for("OverallReply"))
    recovered = api.run()
    assert recovered["status"] == "SUCCEEDED" and recovered["retryCount"] >= 2

    outage = provider.fail(503)
    run_ids = [api.submit(analysis(seed)) for seed in range(1, 4)]
    wait_until(lambda: metric(stack, "jobdri_llm_circuit_open"), interval=0.2)
    run_ids += [api.submit(analysis(seed)) for seed in range(4, 20)]
    for run in map(api.finished, run_ids):
        assert (run["status"], run["errorCode"], run["candidates"]) == ("FAILED", "AI_RUNTIME_TEMPORARY_SERVER", [])
    assert len(outage.calls) < 2 * len(run_ids)  # fewer than one attempt each, of two calls: the rest were held back

    provider.clear_faults()
    api.ok("POST", f"/ai-runs/{run_ids[0]}/retry")
    assert api.finished(run_ids[0])["status"] == "SUCCEEDED"


@pytest.mark.parametrize(
    ("text", "code"), [('{"jobFit": 8', "AI_RESPONSE_PARSE_NOT_JSON"), ('{"점수": 1}', "AI_RESPONSE_SCHEMA_MISMATCH")]
)
@pytest.mark.parametrize("body", [analysis(), ingest()], ids=["analysis", "posting"])
def test_a_malformed_reply_leaves_no_candidate_and_sends_nothing(running, live, body, text, code):
    is_first_step = asks_for("LinesReply")  # a later step of a posting is where Spring's jobs would fall back
    running.provider.fault(body=running.provider.envelope(text), when=lambda call: not is_first_step(call))
    run = live.run(body)
    assert (run["status"], run["errorCode"], run["result"], run["candidates"]) == ("FAILED", code, None, [])
    assert live.event_types(run["aiRunId"]) == ["AiRunRequested", "AiRunFailed"]
    assert not live.items("/tasks") and not running.spring.calls

    running.provider.clear_faults()
    live.ok("POST", f"/ai-runs/{run['aiRunId']}/retry")
    assert len(live.finished(run["aiRunId"])["candidates"]) == 1


def test_a_core_value_changed_after_approval_allows_no_link_until_it_is_approved_again(live):
    path = live.task(None, "approve")
    old = live.link(path)
    assert live.ok("PATCH", path, {"message": "성과를 수치로 적어 주세요."})["status"] == "READY_FOR_REVIEW"
    assert refusal(live.post(f"{path}/worker-link")) == (409, "WORKFLOW_TRANSITION_NOT_ALLOWED")
    assert requests.get(old).status_code == 404
    live.ok("POST", f"{path}/approve")
    assert requests.get(old).status_code == 404
    assert "성과를 수치로 적어 주세요." in requests.get(live.link(path)).text


def test_an_event_whose_retries_run_out_fails_traceably_and_can_be_replayed(stack):
    first, api = web(stack, RABBITMQ_PORT=stack.new_port(), OUTBOX_MAX_ATTEMPTS=2), client(stack)
    accepted = api.ok("POST", "/ai-runs", analysis())
    [event] = wait_until(lambda: api.items("/events", status="FAILED"), interval=0.1)
    ids = {name: accepted[name] for name in ("requestId", "traceId")}
    assert ids.items() <= event.items() and (event["attempts"], event["lastErrorCode"]) == (2, "RUN_START_FAILED")
    wait_until(lambda: first.events("outbox.event.failed", eventId=event["eventId"], **ids))
    wait_until(lambda: metric(stack, "jobdri_outbox_backlog", status="FAILED") == 1, interval=0.2)
    first.kill()

    stack.start("jobdri", "worker", "model", SPRING_ENABLED="false")
    web(stack)
    assert api.post(f"/events/{event['eventId']}/replay").status_code == 202
    wait_until(lambda: api.get(f"/events/{event['eventId']}")["status"] == "COMPLETED")
    assert api.finished(accepted["aiRunId"])["status"] == "SUCCEEDED"
    assert [row["action"] for row in api.items("/audit-events", aggregateId=event["eventId"])] == ["EVENT_REPLAYED"]


def test_another_company_s_runs_tasks_events_and_audit_rows_are_out_of_reach(running, live):
    task = live.get(live.task(None, "approve"))
    ids = {"run_id": task["aiRunId"], "task_id": task["taskId"], "event_id": live.items("/events")[0]["eventId"]}
    ids["audit_event_id"] = live.items("/audit-events")[0]["auditEventId"]
    body = {"title": "남의 과제", "answer": REVISED, "companyId": live.items("/events")[0]["companyId"]}
    body["decisions"] = [{"candidateId": task["candidateId"], "action": "DISCARD"}]
    other, paths = client(running), requests.get(f"{running.url}/openapi.json").json()["paths"]
    named = [(method, path.removeprefix("/api/v1")) for path in paths if "{" in path for method in paths[path]]
    assert len(named) > 15
    for method, path in named:
        assert refusal(other.send(method, path.format(**ids), body)) == (404, "NOT_FOUND"), path
    for path in ("/ai-runs", "/tasks", "/events", "/audit-events"):
        assert other.items(path, aggregateId=task["taskId"], aiRunId=task["aiRunId"]) == []
    assert [row["aggregateId"] for row in other.items("/audit-events")] == [other.key_id]
    assert live.get(f"/tasks/{task['taskId']}") == task


def test_planted_tokens_and_personal_details_reach_no_log_metric_trace_or_event(running, live):
    details = ["심은비밀", "010-7391-2846", "planted.kim@example.com", "900101-1234567", "planted-signature"]
    text = " ".join(details)
    posting = ingest()
    posting["input"]["imageUrls"] = [f"{running.provider.url}/a.png?X-Amz-Signature={details[-1]}"]
    live.run(posting)
    path = live.task(analysis(answer=f"{samples.answer(chars=200)} 연락처는 {text}입니다."))
    live.ok("POST", f"{path}/reject", {"reason": text})
    live.ok("PATCH", path, {"message": text, "title": text}, key=details[-1])
    for command in ("approval-requests", "approve"):
        live.ok("POST", f"{path}/{command}")
    url = live.link(path)
    assert requests.get(url).ok and requests.post(url, data={"answer": text}).ok
    token = url.rpartition("/")[2]
    for stray in (f"{url}/", f"{url}/x", f"{running.url}/{token}?q={text}"):
        requests.put(stray)
    assert not live.post("/ai-runs", {"type": text}).ok and not live.send("GET", f"/tasks/{token}?cursor={text}").ok
    running.provider.text = text
    last = live.run(analysis(7))

    def exported():
        return b"".join(call.raw for call in running.collector.calls)

    process = running.processes[0]
    wait_until(lambda: process.events("worker.task.failed", runId=last["aiRunId"]))
    wait_until(lambda: last["aiRunId"].encode() in exported() and b"/w/{token}" in exported())
    scraped = requests.get(f"{running.url}/metrics").text
    assert 'route="/w/{token}"' in scraped and process.events("http.request", route="/w/{token}")
    recorded = str([live.db.execute(table.select()) for table in (events, audit_events, activity)])
    everything = " ".join([process.output(), str(process.events()), scraped, recorded]).encode() + exported()
    assert [secret for secret in (*details, token, live.key) if secret.encode() in everything] == []


def test_a_flood_of_http_runs_does_not_hold_up_spring_s_jobs(stack):
    stack.up(WORKER_API_CONCURRENCY_LIMIT=4)
    wait_until(lambda: answers(stack.url))
    api = client(stack)
    held = stack.provider.fault(hold=True, when=lambda call: "밀려든 요청" in str(call.body))
    for seed in range(30):
        api.submit(analysis(seed, question=f"밀려든 요청 {seed}"))
    wait_until(lambda: held.calls and stack.depth(API_QUEUE) == 26)
    stack.publish(task := stack.spring.analysis(samples.letter(seed=99)))
    stack.wait_for(task)
    assert task.status == "SUCCEEDED"


def test_the_web_process_answers_while_its_database_and_broker_are_down(stack):
    api = client(stack)
    web(stack, RABBITMQ_PORT=stack.new_port(), DATABASE_URL=f"postgresql://x@{LOOPBACK}:{stack.new_port()}/x")
    assert {"broker", "database"} <= requests.get(f"{stack.url}/health").json()["problems"].keys()
    refused = api.post("/ai-runs", analysis())
    assert refusal(refused) == (503, "SERVICE_UNAVAILABLE") and LOOPBACK not in refused.text
    page = requests.post(f"{stack.url}/w/any", data={"answer": REVISED})
    assert page.status_code == 503 and REVISED in page.text
