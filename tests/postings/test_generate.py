import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.postings.classify import classify
from jobdri_tasks.postings.extract import extract
from jobdri_tasks.postings.fields import padded
from jobdri_tasks.postings.generate import generate
from jobdri_tasks.postings.replies import SummaryReply
from jobdri_tasks.text.privacy import has_placeholder
from tests.postings.scripted import CANDIDATES, POSTING, SECTIONS, Scripted, extracted, reader, sections_of

SUMMARY = "한빛페이가 결제 서버 개발자를 찾습니다. 자바 또는 코틀린 경력 3년 이상이 필요합니다."
STOCK_SUMMARY = "한빛페이의 채용 공고입니다. 모집 직무: 결제 서버 개발자"


def writer(old="", new="", summary=SUMMARY):
    def answer(prompt):
        if prompt.reply is SummaryReply:
            return {"summary": summary}
        return {"lines": "\n".join(re.findall(r"^- (.+)$", prompt.text, re.MULTILINE)).replace(old, new).split("\n")}

    return Scripted(answer)


def generated(model, posting=None):
    posting = posting or extracted()
    return generate(posting, classify(posting, CANDIDATES, Scripted(lambda _: None)), model)


def test_the_parts_are_written_side_by_side_and_a_new_layout_is_kept():
    model = writer("개발합니다. ", "개발합니다\n")
    checked = generated(model)
    assert checked.value.task == "결제 API를 개발합니다\n장애에도 대응합니다.\n정산 배치 운영"
    assert (checked.value.summary, checked.repaired) == (SUMMARY, {})
    assert (model.rounds, len(model.prompts)) == (1, 4)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3년", "5년"),
        ("이상", "이하"),
        (" 또는", ","),
        ("RDBMS 설계 경험", ""),
        ("설계 경험", "설계 경험\n성실한 분"),
        ("Kafka", "Redis"),
    ],
)
def test_a_section_that_loses_or_gains_anything_stays_as_extracted(old, new):
    checked = generated(writer(old, new))
    assert (sections_of(checked.value), checked.repaired) == (SECTIONS, {"posting_section": 1})


@pytest.mark.parametrize(
    "summary",
    [
        "경력 5년을 찾습니다.",
        "연봉은 업계 최고입니다.",
        "2월 3일까지 받습니다.",
        "Rust를 씁니다.",
        "업계 최고 수준의 처우를 약속합니다.",
        "이달 말까지 받습니다.",
        "경력이 없어도 됩니다.",
        "중국어 회화가 필수입니다.",
        "해외 출장이 가능한 분을 찾습니다.",
        "Kafka 운영 경험이 필요합니다.",
        "카프카를 다룰 줄 알아야 합니다.",
        "경력 3년 이하를 찾습니다.",
        "RDBMS 설계 경험은 우대 사항입니다.",
        "Kafka 필수, Java 우대입니다.",
        "여성만 지원 가능합니다.",
        "숙소와 식사를 제공합니다.",
        "석사만 뽑습니다.",
        "(이메일 가림)로 내세요.",
        " ",
    ],
)
def test_a_summary_that_invents_is_replaced(summary):
    checked = generated(writer(summary=summary))
    assert (checked.value.summary, checked.repaired) == (STOCK_SUMMARY, {"posting_summary": 1})


@pytest.mark.parametrize(
    "summary",
    [
        "RDBMS 설계 경험이 필수이며, Kafka 운영 경험은 우대합니다.",
        "한빛페이에서 결제 API 개발과 정산 배치 운영을 맡을 분을 찾습니다.",
        "Java나 Kotlin으로 3년 이상 개발한 경력과 RDBMS 설계 역량을 갖춰야 합니다.",
        "주요 자격 요건은 Java 또는 Kotlin 경력 3년 이상입니다.",
        "한빛페이는 결제 API를 만들고 유지보수할 개발자를 채용합니다.",
    ],
)
def test_an_honest_summary_is_kept(summary):
    checked = generated(writer(summary=summary))
    assert (checked.value.summary, checked.repaired) == (summary, {})


def test_a_summary_loses_only_the_sentence_that_invents():
    checked = generated(writer(summary=f"{SUMMARY} 복지가 좋습니다."))
    assert (checked.value.summary, checked.repaired) == (SUMMARY, {"posting_summary": 1})


def test_unusable_replies_fall_back_to_the_extracted_fields():
    posting = generated(Scripted(lambda _: None)).value
    assert (sections_of(posting), posting.summary) == (SECTIONS, STOCK_SUMMARY)


def test_a_posting_without_title_or_duties_can_be_saved():
    model = writer()
    posting = generated(model, extracted("한빛페이 결제 서버 개발자\nRDBMS 설계 경험", posting_name="")).value
    assert (posting.posting_name, posting.task) == ("결제 서버 개발자", "")
    assert len(model.prompts) == 2


def test_a_line_with_a_personal_detail_is_masked_and_restored():
    model = writer()
    checked = generated(model, extracted(requirements=["Java", "RDBMS", "문의"]))
    assert not any("4821" in prompt.text for prompt in model.prompts)
    assert checked.value.requirements.endswith(POSTING.splitlines()[-1])
    assert not checked.repaired


def test_a_long_section_is_written_in_parts_and_comes_back_whole():
    duties = [f"{number}번 정산 시스템을 설계하고 운영하며 장애의 원인을 찾아 고칩니다" for number in range(250)]
    model = writer()
    posting = generated(model, extracted().model_copy(update={"task": "\n".join(duties)})).value
    assert posting.task.splitlines() == duties
    assert (model.rounds, len(model.prompts)) == (1, 13)


def test_a_doubtful_extraction_is_never_saved():
    with pytest.raises(Failure) as raised:
        generated(writer(), extracted(confidence=0.2))
    assert raised.value.code is Code.INPUT_NO_POSTING


WORDS = st.sampled_from(
    ["한빛페이", "정산 배치 운영", "😊" * 200, "null", "미정", "-", "가", "\0", "(전화번호 가림)", "가 " * 200]
)
WORDS |= st.text(max_size=8)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), st.booleans(), st.sampled_from([POSTING, "한빛페이 가\n" + "😊가" * 300, ""]))
def test_whatever_the_model_says_the_result_is_one_that_spring_saves(data, with_image, text):
    item = WORDS if with_image else st.integers(-1, 25)
    model = reader(
        company_name=data.draw(st.just("한빛페이") | WORDS),
        **{name: data.draw(WORDS) for name in ("posting_name", "job_title", "deadline_at")},
        **{name: data.draw(st.lists(item, max_size=3)) for name in SECTIONS},
        required_skills=data.draw(st.lists(WORDS, max_size=3)),
        confidence=data.draw(st.floats(0.3, 1) | st.floats()),
    )
    try:
        posting = extract(text, ["https://images.example.com/1.png"] * with_image, model).value
        reply = {"summary": data.draw(WORDS), "lines": data.draw(st.lists(WORDS, max_size=2))}
        saved = generated(Scripted(lambda _: reply), posting).value
    except Failure as failure:
        assert failure.code in (Code.INPUT_NO_COMPANY, Code.INPUT_NO_POSTING)
        return
    assert 0.3 <= posting.confidence <= 1
    for name in (posting.company_name, posting.job_title, saved.posting_name, saved.company_name, saved.job_title):
        assert 2 <= len(name.strip().encode("utf-16-le")) // 2 <= 255
        assert name not in ("null", "미정")
    for section in [padded(part.wire())[name] for part in (posting, saved) for name in ("task", "requirements")]:
        assert len(section.strip().encode("utf-16-le")) // 2 >= 5
    body = json.dumps([posting.wire(), saved.wire()], ensure_ascii=False, allow_nan=False)
    assert b"\\u0000" not in body.encode()
    assert not has_placeholder(body)


def test_a_minus_sign_is_not_layout():
    posting = extracted().model_copy(update={"task": "창고를 -20도로 유지합니다"})
    assert generated(writer("-20", "20"), posting).value.task == posting.task
