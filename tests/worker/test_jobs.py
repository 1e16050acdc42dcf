"""Real messages become results that Spring accepts, on both databases."""

import json

import pytest

from tests.support import samples
from tests.support.provider import asks_for, reply_name
from tests.worker import harness
from tests.worker.harness import analysis, assert_failed_once, assert_succeeded_once, events, posting, run

both_formats = pytest.mark.parametrize("celery", [False, True], ids=["plain", "celery"])


@pytest.fixture(scope="module", params=["postgresql", "sqlite"])
def module_stack(servers, request):
    """The SQLite worker also stands for a build of Spring that takes the skills and the deadline."""
    embedded = request.param == "sqlite"
    with harness.running(servers, embedded, SPRING_ACCEPTS_SKILLS_AND_DEADLINE=embedded or None) as stack:
        stack.spring.accepts_skills = embedded
        yield stack


def posts(stack, task):
    return [call.endpoint for call in stack.spring.calls_to(task_id=task.id) if call.method == "POST"]


def change(stack, name, **fields):
    stack.provider.edit = lambda request, reply: reply | fields if reply_name(request) == name else reply


@both_formats
def test_an_analysis_quotes_each_answer_and_skips_unanswered_questions(live, celery):
    letter = samples.letter(seed=int(celery), questions=4, references=3)
    letter["questions"][1]["answer"], letter["questions"][3]["answer"] = "", None
    letter["fewShot"] = {"promptBlock": "예시: 근거가 분명한 문장은 proven으로 판정합니다.", "selectionMetadata": {}}
    task = run(live, live.spring.analysis(letter), celery=celery)

    assert_succeeded_once(live, task)
    assert posts(live, task) == ["analysis_running", "analysis_context", "analysis_result", "analysis_complete"]
    kept = {question["questionId"]: len(question["analyses"]) for question in task.result["questions"]}
    assert {key: count for key, count in kept.items() if count} == {11: 3, 13: 3}
    assert len(task.sent["llmResponse"]["questionAnalyses"]) == 6
    assert (task.stored["status"], task.retry_count) == ("DELIVERED", 0)
    assert any(letter["fewShot"]["promptBlock"] in request["input"] for request in live.provider.requests)
    assert {call.headers["X-Request-Id"] for call in live.spring.calls} == {task.message["requestId"]}


@both_formats
def test_a_posting_is_saved_in_its_own_words(live, celery):
    job = samples.posting(seed=int(celery))
    task = run(live, live.spring.posting(job.text), celery=celery)

    assert_succeeded_once(live, task)
    assert posts(live, task) == ["job_posting_running", "job_posting_result", "job_posting_finalize"]
    [saved] = task.postings
    assert (saved["postingName"], saved["companyName"]) == (job.title, job.company)
    assert saved["detailClassificationId"] == job.category["detailClassificationId"]
    assert all(duty in saved["task"] for duty in job.duties)
    extracted = task.sent["extracted"]
    if live.spring.accepts_skills:
        assert extracted["deadlineAt"] == job.deadline and "requiredSkills" in extracted
    else:
        assert not {"requiredSkills", "deadlineAt"} & extracted.keys()


def test_every_model_call_is_strict_capped_and_not_stored(live):
    run(live, *harness.jobs(live, each=2))

    schemas = {}
    for request in live.provider.requests:
        form = request["text"]["format"]
        assert form["strict"] is True and request["store"] is False and request["max_output_tokens"] > 0
        assert schemas.setdefault(form["name"], form["schema"]) == form["schema"]
    assert schemas.keys() >= {"OverallReply", "AnswerReply", "LinesReply", "ChoiceReply"}


def test_a_copy_republished_by_the_previous_worker_or_by_hand_is_understood(live):
    task = posting(live, submittedAt="2020-01-02T03:04:05.123456+00:00", retryCount=2, futureField={"__type__": "x"})
    task.submitted_at -= 40  # Spring would expire it if its status were read before it is reported as running
    body = {name: value for name, value in task.message.items() if value is not None}
    live.publish_raw("jobdri.job-posting.ingest", json.dumps(body).encode())
    harness.settle(live, task)

    assert_succeeded_once(live, task)


@pytest.mark.parametrize(("text", "images"), [(None, 1), (samples.posting(7).text, 2)], ids=["alone", "with-text"])
def test_images_reach_the_model(live, text, images):
    change(live, "ChoiceReply", confidence=0.9)
    task = run(live, live.spring.posting(text, images))

    assert_succeeded_once(live, task)
    [context] = live.spring.calls_to("job_posting_context")
    parts = live.provider.requests[0]["input"][0]["content"]
    assert [part["image_url"] for part in parts[1:]] == context.reply["result"]["imageUrls"]
    assert len(parts) == 1 + images


def test_a_missing_image_fails_before_anything_is_paid(live):
    task = live.spring.posting(images=1)
    live.spring.images.clear()
    run(live, task)

    assert_failed_once(live, task, "VALIDATION_ERROR", "INPUT_BAD_IMAGE")
    assert not live.provider.calls


def test_low_confidence_completes_and_saves_nothing(live):
    change(live, "ChoiceReply", confidence=0.64)
    task = run(live, posting(live))

    assert (task.status, task.postings, task.result["savedToDatabase"]) == ("SUCCEEDED", [], False)
    assert task.result["generated"] is None
    assert posts(live, task) == ["job_posting_running", "job_posting_complete"]
    assert list(map(reply_name, live.provider.requests)) == ["LinesReply", "ChoiceReply"]


@pytest.mark.parametrize("fault", ["unknown id", "not JSON"])
def test_an_unusable_category_falls_back_to_the_best_candidate_and_its_score(live, fault):
    if fault == "unknown id":
        change(live, "ChoiceReply", detailClassificationId=999_999, confidence=0.987)
    else:
        live.provider.fault(body=live.provider.envelope("죄송합니다"), when=asks_for("ChoiceReply"))
    task = run(live, posting(live))

    best, chosen = task.result["candidates"][0], task.result["classification"]
    assert (chosen["detailClassificationId"], chosen["confidence"]) == (best["detailClassificationId"], best["score"])
    assert events(live, "openai.classify.fallback", taskId=task.id)
    assert not events(live, "openai.classify.completed", taskId=task.id)


def test_unusable_generation_falls_back_to_the_extracted_fields(live):
    broken = live.provider.envelope("{")
    live.provider.fault(body=broken, when=lambda call: reply_name(call.body) in ("SectionReply", "SummaryReply"))
    task = run(live, posting(live))

    assert_succeeded_once(live, task)
    assert task.sent["generated"]["task"] == task.sent["extracted"]["task"]
    assert events(live, "openai.generate.fallback", taskId=task.id)
    assert not events(live, "openai.generate.completed", taskId=task.id)


@pytest.mark.parametrize(("least_chars", "duties"), [(0, ""), (5, "공고에 기재되지 않음")], ids=["usual", "strict"])
def test_a_posting_without_title_or_duties_is_saved_with_nothing_invented(live, monkeypatch, least_chars, duties):
    monkeypatch.setattr(live.spring, "least_section_chars", least_chars)
    text = (
        "회사명: 누리페이\n모집 직무: 백엔드 개발자\n\n[자격 요건]\n- Java 실무 활용 경험\n- MySQL 운영 경험이 있는 분"
    )
    change(live, "LinesReply", postingName="")
    task = run(live, live.spring.posting(text))

    assert_succeeded_once(live, task)
    assert all(word in text for word in task.postings[0]["postingName"].split())
    assert task.postings[0]["task"] == duties


@both_formats
def test_a_posting_without_a_company_fails_early_and_its_dead_letter_is_the_original(live, celery):
    task = run(live, harness.doomed(live), celery=celery)

    letter = assert_failed_once(live, task, "VALIDATION_ERROR", "INPUT_NO_COMPANY")
    assert "회사명" in task.error and len(live.provider.calls) == 1
    assert (letter.json()[0][0] if celery else letter.json()) == task.message
    assert (letter.queue, letter.properties["delivery_mode"]) == ("jobdri.job-posting.ingest.dlq", 2)
    assert (letter.headers["x-message-id"], letter.headers["x-attempts"]) == (task.message["messageId"], 1)


def test_a_posting_past_the_size_limit_fails_unpaid(live):
    task = run(live, live.spring.posting(samples.answer(chars=600) * 400))

    assert assert_failed_once(live, task, "VALIDATION_ERROR", "INPUT_TOO_LARGE").json() == task.message
    assert not live.provider.calls


def test_an_analysis_that_waited_too_long_fails_without_a_credit(live):
    task = run(live, analysis(live, submittedAt=1_700_000_000.123456789))

    assert_failed_once(live, task, "QUEUE_TIMEOUT", "QUEUE_TIMEOUT")
    assert task.credits_reserved == 0 and not live.provider.calls


@pytest.mark.parametrize("odd", ["\0", "\ud83d"], ids=["nul", "lone-surrogate"])
def test_characters_that_no_database_takes_stop_no_job(live, odd):
    def spoil(_, reply):
        for name in reply.keys() & {"feedback", "reason", "summary"}:
            reply[name] += odd

    live.provider.edit = spoil
    letter = samples.letter(seed=ord(odd), questions=1)
    letter["questions"][0]["answer"] = letter["questions"][0]["answer"].replace("습니다.", f"습{odd}니다.", 2)
    text = samples.posting(seed=ord(odd)).text.replace("경험", f"경{odd}험")
    tasks = live.spring.analysis(letter), live.spring.posting(text)
    live.publish(*tasks)
    harness.settle(live, *tasks, timeout=20)

    assert_succeeded_once(live, *tasks)


def test_copies_of_a_message_make_one_result_and_pay_once(live):
    live.provider.fault(delay=0.3)
    tasks = harness.jobs(live, each=3)
    live.publish(*tasks, *tasks)
    run(live, *tasks, celery=True)
    live.publish(*tasks)
    for task in tasks:
        live.wait_until(lambda task=task: events(live, "queue.consume.skipped", taskId=task.id, status="SUCCEEDED"))

    assert_succeeded_once(live, *tasks)
    assert not harness.paid_twice(live)
    assert len(live.spring.calls_to("job_posting_finalize")) == len(live.spring.calls_to("analysis_complete")) == 3


def test_an_unchanged_letter_is_free_for_its_owner_only(live):
    first = run(live, analysis(live))
    paid = len(live.provider.calls)
    again = run(live, live.spring.analysis(first.context, userId=first.message["userId"]))
    assert len(live.provider.calls) == paid and again.sent["llmResponse"] == first.sent["llmResponse"]

    run(live, live.spring.analysis(first.context))
    assert len(live.provider.calls) == 2 * paid
