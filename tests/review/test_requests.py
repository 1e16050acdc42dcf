import json
import re
import time
from datetime import datetime

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.web import limits
from tests.review.client import analysis, at_once, ingest, refusal

INVALID = (422, "VALIDATION_FAILED")
AWKWARD = st.text(st.sampled_from("가 a'\"%\\\n\x00\ud800\udfff😀"), max_size=6)


def operations(site):
    paths = requests.get(f"{site.url}/openapi.json").json()["paths"]
    return [(method.upper(), path.removeprefix("/api/v1")) for path, methods in paths.items() for method in methods]


def test_every_operation_needs_a_valid_key_before_its_body_is_looked_at(api, site):
    assert len(operations(site)) > 20
    for method, path in [*operations(site), ("GET", "/unknown")]:
        for header in (None, f"Bearer {api.key[:-2]}xx", f"Basic {api.key}", "Bearer é"):
            response = api.send(method, path, data="{", headers={"Authorization": header})
            assert refusal(response) == (401, "UNAUTHORIZED") and response.headers["WWW-Authenticate"] == "Bearer"


def test_a_viewer_only_reads_and_only_an_admin_sees_events(api, site):
    viewer, reviewer = api.colleague("viewer"), api.colleague("reviewer")
    path = reviewer.task(None, "approve")
    assert viewer.get(path)["status"] == "APPROVED" and viewer.items("/audit-events")
    for method, template in operations(site):
        if method != "GET" or template.startswith("/events"):
            assert refusal(viewer.send(method, template)) == (403, "FORBIDDEN")
        if template.startswith("/events"):
            assert refusal(reviewer.send(method, template)) == (403, "FORBIDDEN")


def test_a_key_belongs_to_its_company_and_operation(api, site):
    body = analysis()
    first = api.post("/ai-runs", body, key="k")
    respelled = json.dumps(body, sort_keys=True, indent=1, ensure_ascii=False).encode("utf-8-sig")
    again = api.colleague("reviewer").post("/ai-runs", data=respelled, key="k")
    assert (first.status_code, again.status_code, again.content) == (202, 202, first.content)
    assert refusal(api.post("/ai-runs", analysis(1), key="k")) == (409, "IDEMPOTENCY_CONFLICT")
    assert site.client().submit(body, key="k") != first.json()["aiRunId"]
    run = api.finished(first.json()["aiRunId"])
    assert api.decide(run, "ACCEPT", key="k").json() == api.decide(run, "ACCEPT", key="k").json()
    assert len(api.items("/tasks")) == len(api.items("/ai-runs")) == 1


def test_a_command_that_creates_something_needs_a_key(api):
    path = api.task(None, "approve")
    for target in ("/ai-runs", f"{path}/worker-link", f"{path}/evidence", "/ai-runs/any/candidate-decisions"):
        assert refusal(api.post(target, {}, key=None)) == (400, "IDEMPOTENCY_KEY_REQUIRED")
    assert refusal(api.post("/ai-runs", analysis(), key="k" * 256)) == (400, "IDEMPOTENCY_KEY_INVALID")
    assert api.post(f"{path}/cancel", key=None).ok


def test_concurrent_commands_take_turns_on_either_database(api):
    assert len(set(at_once(8, lambda _: api.submit(key="k")))) == 1
    path = api.task()
    answers = at_once(8, lambda index: api.post(f"{path}/{['approve', 'reject'][index % 2]}"))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"type": "비밀", "input": {}}, "type"),
        ({"type": "ANALYSIS"}, "input"),
        (["비밀"], "body"),
        (analysis(answer="\n"), "input"),
        (analysis(answer="비밀" * 10_001), "input.questions.0.answer"),
        (analysis(charLimit=0), "input.questions.0.charLimit"),
        (analysis(questions=21), "input.questions"),
        ({"type": "ANALYSIS", "input": {"questions": [{"answer": "비밀"}]}}, "input"),
        ({"type": "JOB_POSTING_INGEST", "input": {"rawText": None, "imageUrls": None}}, "input"),
        ({"type": "JOB_POSTING_INGEST", "input": {"imageUrls": ["file:///비밀.png"]}}, "input.imageUrls.0"),
    ],
)
def test_an_invalid_run_is_refused_by_field_and_never_quoted(api, body, field):
    response = api.post("/ai-runs", body)
    assert refusal(response) == INVALID and response.json()["errors"][0]["field"] == field
    assert "비밀" not in response.text and api.items("/ai-runs") == []


def test_null_stands_for_a_body_or_a_field_that_is_not_set(api):
    path = api.task()
    assert api.ok("PATCH", path, {"items": None, "dueDate": None, "expectedVersion": None})["items"] == []
    for command, data in [("reject", "null"), ("approval-requests", " \r\n"), ("approve", "")]:
        api.ok("POST", f"{path}/{command}", data=data)
    link = api.ok("POST", f"{path}/worker-link", {"expiresInHours": None})
    assert round((datetime.fromisoformat(link["expiresAt"]).timestamp() - time.time()) / 3600) == 72


def test_true_is_no_number_and_a_number_is_no_date(api):
    path = api.task(None, "approve")
    assert refusal(api.post("/ai-runs", analysis(charLimit=True))) == INVALID
    assert refusal(api.post(f"{path}/worker-link", {"expiresInHours": True})) == INVALID
    assert refusal(api.post(f"{path}/cancel", {"expectedVersion": True})) == INVALID
    assert refusal(api.send("PATCH", path, {"dueDate": 0})) == INVALID


def test_a_trailing_slash_redirects_neither_a_key_nor_a_link(api):
    assert api.post("/ai-runs/", analysis(), allow_redirects=False).status_code == 202
    assert requests.get(api.link(api.task(None, "approve")) + "/", allow_redirects=False).status_code == 404


@pytest.mark.parametrize("recount_after_s", [0, 600])
def test_a_full_backlog_refuses_only_that_company_s_new_runs(api, site, monkeypatch, recount_after_s):
    api.ok("POST", f"/ai-runs/{(cancelled := api.submit())}/cancel")
    monkeypatch.setattr(limits, "MAX_UNFINISHED_RUNS", 2)
    monkeypatch.setattr(limits, "_RECOUNT_AFTER_S", recount_after_s)
    monkeypatch.setattr(site.service, "backlog", limits.Backlog())
    first, _ = api.submit(key="first"), api.submit()
    for refused in (api.post("/ai-runs", analysis(), key="third"), api.post(f"/ai-runs/{cancelled}/retry")):
        assert refusal(refused) == (429, "TOO_MANY_UNFINISHED_RUNS") and refused.headers["Retry-After"] == "10"
    assert len(api.items("/ai-runs", status="QUEUED")) == 2
    assert api.submit(key="first") == first and site.client().submit()
    site.work()
    monkeypatch.setattr(limits, "_RECOUNT_AFTER_S", 0)
    assert api.submit(key="third")


def test_a_body_past_a_limit_or_not_json_is_refused(api):
    too_large, malformed, too_complex = (413, "PAYLOAD_TOO_LARGE"), (400, "MALFORMED_JSON"), (400, "JSON_TOO_COMPLEX")
    for data, expected in [
        (b" " * (limits.MAX_BODY_BYTES + 1), too_large),
        ((b" " * 65_536 for _ in range(17)), too_large),
        (b'{"type": ', malformed),
        ('{"type": "분석"}'.encode("cp949"), malformed),
        (b"[NaN]", malformed),
        (b"9" * 5000, malformed),
        (b"[" * 20 + b"]" * 20, too_complex),
        (b"[" * 500_000, too_complex),
        (json.dumps([0] * 10_001), too_complex),
    ]:
        assert refusal(api.post("/ai-runs", data=data)) == expected


def test_a_company_past_its_rate_is_told_when_to_return_and_holds_up_no_other(api, site, monkeypatch):
    monkeypatch.setattr(site.service, "writes", limits.RateLimit(0.02))
    api.submit()
    refused = api.post("/ai-runs", analysis())
    assert refusal(refused) == (429, "RATE_LIMITED") and 0 < int(refused.headers["Retry-After"]) <= 41
    assert len(api.items("/ai-runs")) == 1 and site.client().submit()


def test_nul_and_lone_surrogates_do_no_harm_anywhere(api, site):
    answer = analysis()["input"]["questions"][0]["answer"]
    path = api.task(analysis(answer=f"\x00{answer}\ud800", question="\udfff지원 동기"))
    assert api.get(path)["answer"] == answer

    @settings(max_examples=12)
    @given(AWKWARD)
    def check(text):
        quoted = requests.utils.quote(text, safe="", errors="surrogatepass")
        assert api.ok("PATCH", path, {"message": text, text: text})["message"] == limits.storable(text)
        for target in ("/ai-runs/x", "/tasks/x", "/events/x", "/audit-events/x"):
            assert refusal(api.send("GET", target + quoted)) == (404, "NOT_FOUND")
        for target in ("/ai-runs?cursor=x", "/ai-runs?status=", "/tasks?aiRunId=x", "/audit-events?action=x"):
            assert refusal(api.send("GET", target + quoted)) == INVALID
        body = {"type": "ANALYSIS", "input": {"postingId": text, "questions": [{"answer": "답변"}]}}
        assert refusal(api.post("/ai-runs", body)) == (404, "NOT_FOUND")
        assert requests.get(f"{site.url}/w/x{quoted}").status_code == 404

    check()


def test_a_pile_of_accents_is_dropped_and_a_rule_of_symbols_is_kept():
    rule = "━\u3000" * 40
    assert limits.storable("가" + "\u0301\x00\u0316" * 1000 + f"나{rule}e\u0301") == f"가나{rule}e\u0301"


def test_image_urls_go_to_the_provider_and_are_not_fetched(api, site):
    body = ingest()
    body["input"]["imageUrls"] = [url := f"{site.provider.url}/posting.png"]
    calls = len(site.provider.calls)
    assert api.run(body)["status"] == "SUCCEEDED"
    made = site.provider.calls[calls:]
    assert url in str(made[0].body) and {call.endpoint for call in made} == {"responses"}


def test_a_caller_s_trace_and_request_id_follow_the_run(api):
    trace_id = "4bf92f3577b34da6a3ce929d0e0e4736"
    headers = {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01", "X-Request-Id": "centre-17"}
    run = api.finished(api.submit(headers=headers))
    records = [run, *api.items("/events"), *api.items("/audit-events", aggregateId=run["aiRunId"])]
    assert [(each["traceId"], each["requestId"]) for each in records] == [(trace_id, "centre-17")] * 5
    assert "@" not in api.send("GET", "/tasks", headers={"X-Request-Id": "kim@example.com"}).headers["X-Request-Id"]


def test_unknown_paths_and_methods_are_problems(api):
    assert refusal(api.send("GET", "/unknown")) == (404, "NOT_FOUND")
    assert refusal(api.send("DELETE", "/tasks")) == (405, "METHOD_NOT_ALLOWED")


def test_the_docs_page_loads_only_from_this_server(site):
    page = requests.get(f"{site.url}/docs")
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert assets and all(asset.startswith("/") and requests.get(site.url + asset).ok for asset in assets)
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
