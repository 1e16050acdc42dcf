import pytest

from jobdri_tasks.text.length import units
from tests.analysis.letters import BOAST, DEED, DUTY, FEEDBACK, NEED, PERIOD, REASON, Scripted, letter, on, run, usual

EXAMPLE = "학생회 예산을 맡아 축제 적자를 흑자로 돌려놓았습니다."
REFERENCE = "SAP 기반의 해외 통관 서류 검토를 5년 이상 해 본 분"
WITH_REFERENCES = {"fewShot": {"promptBlock": f"답변: {EXAMPLE}"}, "corpusReferences": [{"content": REFERENCE}]}


def quotes(items):
    return [item.quote for item in items]


def test_strengths_quote_answers_and_missing_requirements_lead_the_weaknesses():
    weak = [(BOAST, "근거가 없습니다"), (NEED, "협상 경험이 없습니다")]
    result = run(Scripted(keyStrengths=[(DEED, "손실을 줄였습니다")], keyWeaknesses=weak)).value
    assert (quotes(result.key_strengths), quotes(result.key_weaknesses)) == ([DEED], [NEED, BOAST])
    assert (result.job_fit, result.impact, result.completeness, result.feedback) == (72, 65, 80, FEEDBACK)


@pytest.mark.parametrize(
    "point",
    [
        (BOAST, "책임감"),
        (999, "책임감"),
        (DUTY, "책임감"),
        (PERIOD, " "),
        (PERIOD, "2년을 일했습니다"),
        (PERIOD, EXAMPLE),
    ],
)
def test_a_proven_sentence_takes_the_place_of_an_unsound_strength(point):
    checked = run(Scripted(keyStrengths=[point]), letter(**WITH_REFERENCES))
    assert [(item.quote, item.title) for item in checked.value.key_strengths] == [(DEED, REASON)]
    assert on(checked, BOAST).status == "mentioned"
    assert checked.repaired == {"strength": 1}


def test_a_strength_is_not_also_a_weakness():
    result = run(Scripted(keyStrengths=[(DEED, "좋습니다")], keyWeaknesses=[(DEED, "아쉽습니다")])).value
    assert quotes(result.key_weaknesses) == [BOAST]


def test_a_long_quote_and_title_are_cut_to_springs_lengths():
    sentence = "재고를 세고 🙂 기록하며 " * 15 + "손실을 줄였습니다."
    [item] = run(Scripted(keyStrengths=[(sentence, "꼼꼼하고 " * 30)]), letter(sentence)).value.key_strengths
    assert sentence.startswith(item.quote)
    assert 190 < units(item.quote) <= 200
    assert 70 < units(item.title) <= 80


def test_a_keywords_source_is_looked_up():
    result = run(Scripted(keywords=["협력사 단가 협상", "재고 정확도 관리"])).value
    assert [item.source for item in result.missing_keywords] == ["qualification", "mainTask"]


@pytest.mark.parametrize(
    ("keyword", "kept"),
    [
        ("Kafka topic 설계", "Kafka 토픽 설계"),
        ("반도체 전공정 수율", "반도체 전(前)공정 수율"),
        ("안전 공정 점검", "안전\xa0공정 점검"),
        ("물류 전공", None),
        ("OPIc 성적", None),
        ("경력 3년 이상", None),
        ("주말 근무 가능", None),
    ],
)
def test_only_a_real_credential_is_lost_as_a_keyword(keyword, kept):
    result = run(Scripted(keywords=[keyword]), letter(requirements=f"{keyword} 필요")).value
    assert [item.keyword for item in result.missing_keywords] == ([kept] if kept else [])


@pytest.mark.parametrize("keyword", ["해외 통관", "SAP 협상", "중국어 회화", "실사 절차"])
def test_a_keyword_that_is_not_demanded_or_not_missing_is_left_out(keyword):
    context = letter(task="실사 절차 개선", preferredQualifications="중국어 회화", **WITH_REFERENCES)
    checked = run(Scripted(keywords=[keyword]), context)
    assert (checked.value.missing_keywords, checked.left_out) == ([], {"keyword": 1})


@pytest.mark.parametrize(
    "stray",
    [
        EXAMPLE,
        f"{REFERENCE}을 찾습니다.",
        "SAP 경험이 없습니다.",
        "경력이 5년에 못 미칩니다.",
        "(이메일 가림)은 빼십시오.",
    ],
)
def test_feedback_loses_only_the_sentence_that_is_not_about_this_letter(stray):
    checked = run(Scripted(feedback=f"{stray} {FEEDBACK}"), letter(**WITH_REFERENCES))
    assert (checked.value.feedback, checked.repaired) == (FEEDBACK, {"feedback": 1})


def test_feedback_may_repeat_what_the_posting_shares_with_a_reference():
    feedback = f"2번 문항에도 {REFERENCE}이라는 요건의 근거가 없습니다."
    assert (
        run(Scripted(feedback=feedback), letter(requirements=REFERENCE, **WITH_REFERENCES)).value.feedback == feedback
    )


def test_an_example_reaches_neither_a_reason_nor_a_rewrite():
    checked = run(Scripted(usual(reason=EXAMPLE), [usual(improvement=EXAMPLE)]), letter(**WITH_REFERENCES))
    assert (on(checked, BOAST).reason, on(checked, BOAST).improvement) == (REASON, None)


def test_blank_feedback_is_said_to_be_missing():
    checked = run(Scripted(feedback=" "))
    assert "총평을 작성하지 못했습니다" in checked.value.feedback
    assert checked.left_out == {"feedback": 1}
