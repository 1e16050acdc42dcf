"""The fake Spring refuses what the real one refuses; a lenient fake would let the worker's faults through."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support import samples
from tests.support.spring import API_KEY, POSTING

FAILURE = {"errorMessage": "잠시 후 다시 시도해 주세요.", "failureReason": "RATE_LIMIT", "workerId": "host:1"}


@pytest.fixture
def call(spring):
    def call(path, body=None):
        method, headers = "GET" if body is None else "POST", {"X-Internal-Api-Key": API_KEY}
        return requests.request(method, f"{spring.url}/api/internal/worker{path}", json=body, headers=headers)

    return call


def owner(task):
    return {name: task.message[name] for name in ("userId", "mockApplyId")}


def started_analysis(spring, call):
    task = spring.analysis(samples.letter())
    assert call("/analysis/context", owner(task) | {"taskId": task.id}).ok
    return task


def complete(call, task, **reply):
    reply = {"jobFit": 80, "impact": 75, "completeness": 85, "feedback": "좋습니다."} | reply
    return call(f"/analysis/tasks/{task.id}/complete", owner(task) | {"workerId": "host:1", "llmResponse": reply})


def finalize_body(task, **generated):
    text = {"postingName": "서버 개발자 채용", "companyName": "누리페이", "jobTitle": "서버 개발자"}
    text |= {"task": "", "requirements": "", "preferredQualifications": ""}
    steps = {"extracted": text, "classification": samples.CATEGORIES[0], "generated": text | generated}
    return {"taskId": task.id, "userId": task.message["userId"], **steps}


def test_an_analysis_is_charged_and_keeps_only_what_passes_the_filters(spring, call):
    task = started_analysis(spring, call)
    question = task.context["questions"][0]
    sentence = question["answer"].split(". ")[0]
    item = {"questionId": question["questionId"], "status": "mentioned", "reason": "근거가 약합니다."}
    items = [item | {"sentence": sentence, "improvement": "수치를 추가하세요."}, item | {"sentence": "없는 문장"}]

    saved = complete(call, task, questionAnalyses=items).json()["result"]

    assert [(kept["sentence"], kept["improvement"]) for kept in saved["questions"][0]["analyses"]] == [(sentence, "")]
    assert (saved["score"], task.status, task.credit) == (80, "SUCCEEDED", "CONFIRMED")
    assert call(f"/analysis/tasks/{task.id}/result").json()["result"]["status"] == "DELIVERED"


@pytest.mark.parametrize(("reply", "status"), [({"jobFit": 101}, 503), ({"keyStrengths": [{"line": 1}]}, 400)])
def test_a_refused_analysis_stays_live_with_its_credit_reserved(spring, call, reply, status):
    task = started_analysis(spring, call)
    assert complete(call, task, **reply).status_code == status
    assert (task.status, task.credit) == ("PENDING", "RESERVED")


@pytest.mark.parametrize(("ending", "credit"), [("failed", "REFUNDED"), ("retry", "RESERVED")])
def test_only_failed_refunds_the_last_attempt(spring, call, ending, credit):
    task = started_analysis(spring, call)
    assert call(f"/analysis/tasks/{task.id}/{ending}", FAILURE | {"retryCount": 4}).ok
    assert (task.status, task.credit) == ("FAILED", credit)


def test_a_waiting_posting_expires_when_its_status_is_read(spring, call):
    task = spring.posting("백엔드 개발자를 찾습니다.")
    spring.timeouts[POSTING, "PENDING"] = 0
    assert call(f"/job-postings/tasks/{task.id}").json()["result"]["failureReason"] == "QUEUE_TIMEOUT"


def test_finalize_refuses_an_empty_title_and_saves_twice_when_calls_overlap(spring, call):
    task = spring.posting("백엔드 개발자를 찾습니다.")
    refused = call("/job-postings/ingest/finalize", finalize_body(task, postingName=""))
    assert refused.json()["error"]["invalidFields"] == [{"field": "postingName"}]

    spring.finalize_seconds = 0.5
    with ThreadPoolExecutor() as pool:
        list(pool.map(call, ["/job-postings/ingest/finalize"] * 2, [finalize_body(task)] * 2))
    assert (len(task.postings), spring.overlapping_finalizes, spring.most_in_flight) == (2, [task.id], 2)


def test_a_lost_reply_takes_effect_and_a_canned_one_does_not(spring, call):
    task = started_analysis(spring, call)
    spring.fault("analysis_complete", status=500, times=1)
    spring.fault("analysis_complete", lose_reply=True, times=1)
    assert (complete(call, task).status_code, task.status) == (500, "PENDING")
    with pytest.raises(requests.ConnectionError):
        complete(call, task)
    assert task.status == "SUCCEEDED"


def test_it_goes_down_comes_back_and_refuses_an_old_key(spring, call):
    path = f"/analysis/tasks/{spring.analysis(samples.letter()).id}"
    spring.stop()
    with pytest.raises(requests.ConnectionError):
        call(path)
    spring.start()
    assert call(path).ok
    spring.key = "rotated"
    assert call(path).json()["error"] == "내부 worker 인증에 실패했습니다."
