"""The stand-in's replies go through the real pipelines with no repair call and no fallback."""

import json

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.analysis.pipeline import analyse
from jobdri_tasks.analysis.values import Context
from jobdri_tasks.evaluation.labels import posting_cases
from jobdri_tasks.postings.categories import load_categories, shortlist
from jobdri_tasks.postings.classify import classify
from jobdri_tasks.postings.extract import extract
from jobdri_tasks.postings.generate import generate
from jobdri_tasks.sandbox import standin
from jobdri_tasks.sandbox.reading import LABEL
from jobdri_tasks.sandbox.server import serving
from tests.support import samples
from tests.support.spring_filters import saved_analysis
from tests.support.spring_wire import LlmResponse


def request(name, text):
    return {"model": "stand-in", "input": text, "text": {"format": {"type": "json_schema", "name": name, "schema": {}}}}


class StandIn:
    def __init__(self, *, repairs=False):
        self._repairs = repairs

    def ask(self, *prompts):
        return [self._reply(prompt) for prompt in prompts]

    def _reply(self, prompt):
        assert self._repairs or prompt.operation != "analysis-recovery", prompt.text
        text = standin.reply(request(prompt.reply.__name__, prompt.text))["output"][0]["content"][0]["text"]
        reply = prompt.reply.model_validate_json(text)
        assert json.loads(text) == reply.wire()
        assert prompt.accepts is None or prompt.accepts(reply)
        return reply


def analysed(letter, *, repairs=False):
    checked = analyse(Context.model_validate(letter), StandIn(repairs=repairs))
    saved = saved_analysis(letter, LlmResponse.model_validate(checked.value.wire()))
    kept = [item for question in saved["questions"] for item in question["analyses"]]
    assert [item["improvement"] or None for item in kept] == [i.improvement for i in checked.value.question_analyses]
    assert saved["missingKeywords"] == checked.value.wire()["missingKeywords"]
    assert checked.value.feedback.startswith(LABEL)
    assert not +checked.left_out
    return checked


def ingested(text, images=()):
    extracted = extract(text, images, StandIn())
    classification = classify(extracted.value, shortlist(extracted.value, load_categories()), StandIn())
    generated = generate(extracted.value, classification, StandIn())
    assert classification.confidence >= 0.65
    assert generated.value.summary.startswith(LABEL)
    assert not +(extracted.left_out + generated.repaired)
    return extracted.value


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([10, 200, 600, 3000]), st.integers(0, 3))
def test_any_sample_letter_gets_a_result_that_spring_keeps_whole(seed, questions, chars, references):
    checked = analysed(samples.letter(seed, questions, chars, references))
    assert len(checked.value.question_analyses) == questions * (1 if chars == 10 else 3)
    assert not +checked.repaired


@pytest.mark.parametrize(
    "answer",
    [
        "[성장하는 개발자]\n열심히 하겠습니다.",
        "연락처는 010-2345-6789입니다. 저는 성실합니다. 저는 성실합니다.",
        "- 재고 오차 12% 절감함\n- 매장 운영\n- 고객 응대를 맡았음",
        "새로운 방향을 제시하겠습니다. 협업에는 신뢰가 필요합니다.",
        "I built a payment API. I am a fast learner.",
    ],
)
def test_awkward_answers_need_no_repair_call(answer):
    letter = samples.letter(questions=1)
    letter["questions"][0]["answer"] = answer
    assert analysed(letter).value.question_analyses


def verdicts(*answers, repairs=False):
    letter = samples.letter(questions=len(answers))
    for question, answer in zip(letter["questions"], answers, strict=True):
        question["answer"] = answer
    return [(item.status, item.improvement) for item in analysed(letter, repairs=repairs).value.question_analyses]


def test_a_self_assessment_is_no_evidence_and_is_joined_to_the_deed_that_it_refers_to():
    found = verdicts("매일 장부를 맞췄습니다. 그 덕분에 무엇이든 해결할 수 있다는 자신감을 얻었습니다.")
    assert found[1] == ("mentioned", "매일 장부를 맞췄고, 그 덕분에 무엇이든 해결할 수 있다는 자신감을 얻었습니다.")
    assert verdicts("오차를 9% 줄였습니다. 저는 꼼꼼합니다.")[1] == ("mentioned", "오차를 9% 줄였을 만큼 꼼꼼합니다.")


def test_a_project_cannot_be_both_a_teams_and_one_persons():
    team, solo = "4명이 함께 예약 앱을 만들었습니다.", "예약 앱은 팀원 없이 혼자 완성했습니다."
    conflict = ("fabricated", "예약 앱은 완성했습니다.")
    assert conflict in verdicts(team, solo, repairs=True)
    assert conflict in verdicts(f"{team} {solo}")
    assert "fabricated" not in dict(verdicts(team, solo.replace("예약", "가계부")))


def test_evidence_scores_higher_than_claims():
    def impact(answer):
        letter = samples.letter(questions=1)
        letter["questions"][0]["answer"] = answer
        return analysed(letter).value.impact

    assert impact("응답 시간을 40% 줄였습니다.") > impact("언제나 최선을 다했습니다.")


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([1, 4, 100]))
def test_any_sample_posting_is_read_as_it_was_written(seed, items):
    posting = samples.posting(seed, items)
    found = ingested(posting.text)
    assert (found.company_name, found.posting_name, found.job_title, found.deadline_at) == (
        posting.company,
        posting.title,
        posting.job_title,
        posting.deadline,
    )
    sections = [found.task, found.requirements, found.preferred_qualifications]
    assert [text.split("\n") for text in sections] == [posting.duties, posting.requirements, posting.preferences]


@pytest.mark.parametrize(
    ("text", "company", "role", "task"),
    [
        (
            "[누리페이] 백엔드 개발자 채용\n이런 일을 해요\n결제 서버를 운영해요\n이런 분을 찾아요\nJava 경험자",
            "누리페이",
            "백엔드 개발자",
            "결제 서버를 운영해요",
        ),
        (
            "(주)다온식품에서 품질 관리자를 모집합니다. 출하 검사를 담당합니다. HACCP 경험이 필요합니다.",
            "(주)다온식품",
            "품질 관리자",
            "출하 검사를 담당합니다.",
        ),
        (
            "[한울정밀] 품질관리 신입 채용\n<주요 업무>\n1) 수입 검사\n<우대 사항>\n1) 측정 업무",
            "한울정밀",
            "품질관리",
            "수입 검사",
        ),
        (
            "새솔에듀 콘텐츠 마케터 모집 담당업무: 뉴스레터 기획 자격요건: 마케팅 경력 2년 우대사항: GA4 사용 경험",
            "새솔에듀",
            "콘텐츠 마케터",
            "뉴스레터 기획",
        ),
    ],
)
def test_postings_are_read_without_labels_or_headings(text, company, role, task):
    found = ingested(text)
    assert (found.company_name, found.job_title, found.task) == (company, role, task)


@pytest.mark.parametrize("images", [[], ["http://127.0.0.1/posting.png"]])
@pytest.mark.parametrize("markup", ["", "# "])
def test_it_finds_a_title_that_starts_with_the_company(markup, images):
    found = ingested(markup + next(case for case in posting_cases() if case.name == "backend").text(), images)
    assert (found.posting_name, found.company_name) == ("[누리배송] 물류 플랫폼 백엔드 개발자 모집", "누리배송")
    assert found.required_skills == ["API", "Java", "Spring Boot", "MySQL", "Kafka", "Kubernetes"]


def test_a_note_below_the_lists_is_no_item():
    found = ingested(next(case for case in posting_cases() if case.name == "sales-with-instruction").text())
    assert found.preferred_qualifications == "베트남어 회화"


def test_it_reads_the_text_beside_an_image_and_admits_that_it_cannot_see():
    posting, images = samples.posting(), ["http://127.0.0.1/posting.png"]
    assert ingested(posting.text, images).task.split("\n") == posting.duties
    assert "이미지를 읽지 못합니다" in ingested("", images).task


def test_the_sdk_reaches_it_over_loopback():
    content = [
        {"type": "input_text", "text": "주요 업무:\n- 서버 운영"},
        {"type": "input_image", "image_url": "data:,"},
    ]
    with serving() as url, openai.OpenAI(base_url=url, api_key="unused", max_retries=0) as client:
        response = client.responses.create(**request("SectionReply", [{"role": "user", "content": content}]))
        with pytest.raises(openai.BadRequestError, match="no rule"):
            client.responses.create(**request("Poem", "시를 써 주세요."))
    assert json.loads(response.output_text) == {"lines": ["서버 운영"]}
    assert response.usage.total_tokens > response.usage.output_tokens > 0
