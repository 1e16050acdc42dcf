"""The stand-in's replies go through the real pipelines with no repair call and no fallback."""

import json

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.analysis.pipeline import analyse
from jobdri_tasks.analysis.values import Context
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
    def ask(self, *prompts):
        return [self._reply(prompt) for prompt in prompts]

    def _reply(self, prompt):
        assert prompt.operation != "analysis-recovery", prompt.text
        text = standin.reply(request(prompt.reply.__name__, prompt.text))["output"][0]["content"][0]["text"]
        reply = prompt.reply.model_validate_json(text)
        assert json.loads(text) == reply.wire()
        assert prompt.accepts is None or prompt.accepts(reply)
        return reply


def analysed(letter):
    checked = analyse(Context.model_validate(letter), StandIn())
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
