import time

import pytest
import requests

from jobdri_tasks.review import runs
from jobdri_tasks.review.tables import audit_events
from jobdri_tasks.runs import store
from tests.review.client import REVISED, analysis, ingest, refusal

NOT_ALLOWED = (409, "WORKFLOW_TRANSITION_NOT_ALLOWED")
WAYS_TO = {
    "READY_FOR_REVIEW": [],
    "DRAFT": ["reject"],
    "APPROVED": ["approve", "evidence"],
    "WAITING_WORKER": ["approve", "worker-link", "evidence"],
    "COMPLETED": ["approve", "evidence", "complete"],
    "CANCELLED": ["cancel"],
}
ALLOWED = {
    "approval-requests": {"DRAFT": "READY_FOR_REVIEW"},
    "approve": {"READY_FOR_REVIEW": "APPROVED"},
    "reject": {"READY_FOR_REVIEW": "DRAFT"},
    "worker-link": {"APPROVED": "WAITING_WORKER", "WAITING_WORKER": "WAITING_WORKER"},
    "evidence": {"APPROVED": "APPROVED", "WAITING_WORKER": "WAITING_WORKER"},
    "complete": {"APPROVED": "COMPLETED", "WAITING_WORKER": "COMPLETED"},
    "cancel": dict.fromkeys(["DRAFT", "READY_FOR_REVIEW", "APPROVED", "WAITING_WORKER"], "CANCELLED"),
}


def test_an_analysis_proposes_one_revision_for_each_answered_question(api):
    body = analysis(questions=3)
    body["input"]["questions"][1]["answer"] = " \u200b"
    run = api.run(body)
    assert (run["status"], run["outcome"], run["errorCode"], run["retryCount"]) == ("SUCCEEDED", "COMPLETED", None, 0)
    assert [candidate["questionId"] for candidate in run["candidates"]] == [1, 3]
    for candidate in run["candidates"]:
        assert candidate["answer"] == body["input"]["questions"][candidate["questionId"] - 1]["answer"]
        assert candidate["items"] and all(item["sentence"] in candidate["answer"] for item in candidate["items"])
    assert api.items("/tasks") == []

    [task_id] = api.decide(run, "DISCARD", "ACCEPT").json()["taskIds"]
    decided = api.get(f"/ai-runs/{run['aiRunId']}")
    assert [(each["status"], each["taskId"]) for each in decided["candidates"]] == [
        ("DISCARDED", None),
        ("ACCEPTED", task_id),
    ]
    assert refusal(api.decide(run, "ACCEPT")) == (409, "CONCURRENT_MODIFICATION")
    assert refusal(api.decide(decided, "ACCEPT")) == (409, "WORKFLOW_TRANSITION_ALREADY_DECIDED")


def test_decisions_take_effect_together_or_not_at_all(api):
    run = api.run()
    run["candidates"] += api.run()["candidates"]
    assert refusal(api.decide(run, "ACCEPT", "ACCEPT")) == (404, "NOT_FOUND")
    assert api.items("/tasks") == [] and api.items("/events", eventType="TaskCandidateAccepted") == []


@pytest.mark.parametrize("status", WAYS_TO)
def test_a_task_takes_exactly_the_commands_that_its_status_allows(api, status):
    path = api.task(None, *WAYS_TO[status])
    for command, moves in ALLOWED.items():
        before = api.get(path)
        assert before["status"] == status
        response = api.post(f"{path}/{command}", {"answer": REVISED, "expectedVersion": before["version"]})
        after = api.get(path)
        if status in moves:
            assert (response.ok, after["status"], after["version"]) == (True, moves[status], before["version"] + 1)
            path = api.task(None, *WAYS_TO[status])
        else:
            assert refusal(response) == NOT_ALLOWED and after == before


def test_a_revision_leaves_its_audit_rows_events_and_feed(api, site):
    path = api.task(None, "reject", "approval-requests", "approve")
    task_id = path.removeprefix("/tasks/")
    assert requests.post(api.link(path), data={"answer": REVISED}).ok
    site.work()
    assert api.get(path)["readyToComplete"]
    assert api.ok("POST", f"{path}/complete")["evidence"][0]["answer"] == REVISED
    site.work()

    rows = api.items("/audit-events", aggregateId=task_id)[::-1]
    assert [(row["action"], row["actorType"], row["details"]["version"]) for row in rows] == [
        ("TASK_CREATED", "API_KEY", 1),
        ("TASK_REJECTED", "API_KEY", 2),
        ("TASK_APPROVAL_REQUESTED", "API_KEY", 3),
        ("TASK_APPROVED", "API_KEY", 4),
        ("WORKER_LINK_ISSUED", "API_KEY", 5),
        ("WORKER_RESPONDED", "APPLICANT", 6),
        ("TASK_COMPLETED", "API_KEY", 7),
    ]
    changed = "TaskStatusChanged"
    expected = ["TaskCandidateAccepted", "TaskRejected", changed, changed, "TaskApproved", changed, "WorkerLinkIssued"]
    expected += [changed, "WorkerResponded", "EvidenceAttached", "TaskCompleted", changed]
    assert api.event_types(task_id) == expected
    assert [entry["eventType"] for entry in api.items(f"{path}/activity")][::-1] == expected
    for event in api.items("/events"):
        assert event["status"] == "COMPLETED"
        assert all(name == "version" or name.endswith("Id") for name in event["payload"])


def test_a_command_whose_audit_row_cannot_be_written_changes_nothing(api, monkeypatch):
    path = api.task()
    before = api.get(path)
    with monkeypatch.context() as patch:
        patch.setattr(audit_events, "insert", lambda: 1 / 0)
        response = api.post(f"{path}/approve", key="승인".encode())
    assert refusal(response) == (500, "INTERNAL_ERROR") and "Zero" not in response.text
    assert api.get(path) == before
    assert api.post(f"{path}/approve", key="승인".encode()).ok


def test_the_guard_wants_the_latest_answer_within_the_limit(api, site):
    path = api.task(analysis(charLimit=10), "approve")
    assert refusal(api.post(f"{path}/complete")) == (409, "WORKFLOW_TRANSITION_EVIDENCE_MISSING")
    for answer in ("짧은 답변", "가" * 11):
        api.ok("POST", f"{path}/evidence", {"answer": answer})
    site.work()
    assert not api.get(path)["readyToComplete"]
    assert refusal(api.post(f"{path}/complete")) == (409, "WORKFLOW_TRANSITION_EVIDENCE_TOO_LONG")
    decomposed = "\u1112\u1161\u11ab"
    assert api.ok("POST", f"{path}/evidence", {"answer": f"{decomposed * 5}\r\n{'글' * 4}\r\n"})["characters"] == 10
    assert api.ok("POST", f"{path}/complete")["status"] == "COMPLETED"


def test_only_a_changed_core_value_voids_an_approval(api):
    path = api.task(None, "approve")
    task = api.get(path)
    same = {name: task[name] for name in ("items", "message", "dueDate", "posting") if task[name] is not None}
    assert api.ok("PATCH", path, same) == task
    assert api.ok("PATCH", path, task | {"title": "1번 문항"})["status"] == "APPROVED"
    for change in ({"message": "수치를 더해 주세요."}, {"dueDate": "2031-03-02"}, {"dueDate": None}, {"items": []}):
        edited = api.ok("PATCH", path, change)
        assert edited["status"] == "READY_FOR_REVIEW" and change.items() <= edited.items()
        api.ok("POST", f"{path}/approve")
    assert (
        refusal(api.send("PATCH", path, {"title": "늦은 수정", "expectedVersion": 1}))[1] == "CONCURRENT_MODIFICATION"
    )


@pytest.mark.parametrize(
    "change",
    [
        {"mesage": "오타"},
        {"posting": {"task": "개발"}},
        {"items": [{"sentence": "지원자가 쓰지 않은 문장입니다.", "status": "proven", "reason": "좋습니다."}]},
    ],
)
def test_an_edit_that_cannot_be_meant_is_refused(api, change):
    assert refusal(api.send("PATCH", api.task(), change)) == (422, "VALIDATION_FAILED")


def test_a_completed_posting_draft_can_be_named_by_an_analysis(api, site):
    path = api.task(ingest(3), "approve")
    body = analysis()
    body["input"] |= {"posting": None, "postingId": path.removeprefix("/tasks/")}
    assert refusal(api.post(f"{path}/worker-link")) == NOT_ALLOWED
    assert refusal(api.post("/ai-runs", body)) == (409, "WORKFLOW_TRANSITION_POSTING_NOT_COMPLETED")
    edited = api.ok("PATCH", path, {"posting": {"requirements": "검토자가 고친 자격 요건"}})
    assert edited["status"] == "READY_FOR_REVIEW" and edited["posting"]["task"]
    api.ok("POST", f"{path}/approve")
    assert api.ok("POST", f"{path}/complete")["postingId"] == body["input"]["postingId"]

    assert api.run(body)["status"] == "SUCCEEDED"
    assert "검토자가 고친 자격 요건" in str(site.provider.requests[-1])
    assert refusal(site.client().post("/ai-runs", body)) == (404, "NOT_FOUND")


def test_low_confidence_is_an_outcome_with_a_draft_that_has_no_category(api, site):
    site.provider.edit = lambda _, reply: reply | ({"confidence": 0.2} if "reason" in reply else {})
    run = api.run(ingest())
    assert (run["status"], run["outcome"], run["errorCode"]) == ("SUCCEEDED", "LOW_CONFIDENCE", None)
    [draft] = run["candidates"]
    assert draft["classification"] is None and draft["posting"]["task"] == run["result"]["extracted"]["task"]


def test_a_cancelled_run_is_not_started_until_it_is_retried(api, site):
    asked = len(site.provider.requests)
    path = f"/ai-runs/{(run_id := api.submit())}"
    assert refusal(api.post(f"{path}/retry")) == NOT_ALLOWED
    assert api.ok("POST", f"{path}/cancel")["status"] == "CANCELLED"
    site.work()
    assert len(site.provider.requests) == asked
    assert api.ok("POST", f"{path}/retry")["status"] == "QUEUED"
    assert api.finished(run_id)["status"] == "SUCCEEDED"
    assert refusal(api.post(f"{path}/retry")) == refusal(api.post(f"{path}/cancel")) == NOT_ALLOWED
    feed = [(entry["eventType"], entry["status"]) for entry in api.items(f"{path}/activity")][::-1]
    requested = ("AiRunRequested", "QUEUED")
    assert feed == [requested, ("AiRunFailed", "CANCELLED"), requested, ("AiRunSucceeded", "SUCCEEDED")]


def test_an_operator_s_retry_and_cancel_are_audited(api, site):
    run_id = api.submit()
    cancelled = runs.cancel(site.db, store.get(site.db, run_id), "운영자")
    assert runs.retry(site.db, cancelled, "운영자") and not runs.retry(site.db, cancelled, "운영자")
    rows = api.items("/audit-events", aggregateId=run_id)[:2]
    assert [(row["action"], row["actorType"]) for row in rows] == [
        ("AI_RUN_RETRIED", "OPERATOR"),
        ("AI_RUN_CANCELLED", "OPERATOR"),
    ]
    assert api.finished(run_id)["status"] == "SUCCEEDED"


def test_pages_hold_each_run_once_even_when_runs_share_an_instant(api, site):
    made = [api.submit() for _ in range(7)]
    site.db.execute(store.runs.update().where(store.runs.c.id.in_(made[2:6])).values(created_at=time.time()))
    seen, cursor = [], None
    while (page := api.get("/ai-runs", limit=2, cursor=cursor)) and (cursor := page["nextCursor"]):
        seen += page["items"]
    assert sorted(run["aiRunId"] for run in seen + page["items"]) == sorted(made)
    api.ok("POST", f"/ai-runs/{made[0]}/cancel")
    assert [run["aiRunId"] for run in api.items("/ai-runs", status="CANCELLED")] == made[:1]
    assert len(api.items("/ai-runs", status="QUEUED", type="ANALYSIS")) == 6
