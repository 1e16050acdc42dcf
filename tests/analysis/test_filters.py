import pytest

from jobdri_tasks.analysis.filters import surviving
from jobdri_tasks.analysis.values import Analysis
from tests.analysis.letters import BOAST, DEED, FIRST, PERIOD, REWRITE, letter, verdict


def kept(context=None, verdicts=(), **lists):
    empty = {"keyStrengths": [], "keyWeaknesses": [], "missingKeywords": []}
    items = [{"questionId": 71, **item} for item in verdicts]
    sent = {"jobFit": 1, "impact": 2, "completeness": 3, "feedback": "총평", "questionAnalyses": items}
    return surviving(Analysis.model_validate(empty | sent | lists), context or letter())


@pytest.mark.parametrize(
    ("item", "stays"),
    [
        (verdict(BOAST, reason=""), True),
        (verdict(BOAST, questionId=1), False),
        (verdict(" "), False),
        (verdict(BOAST.replace(" ", "\xa0")), False),
        (verdict(DEED, "proven", reason=" "), False),
        (verdict(DEED, "proven", reason="보완이\t필요하지 않습니다"), False),
        (verdict(DEED, "fabricated", reason="기간이 상충합니다"), True),
        (verdict(DEED, "fabricated", reason="기간이 모순됩니다"), False),
    ],
)
def test_a_verdict_needs_its_sentence_and_a_fitting_reason(item, stays):
    assert len(kept(verdicts=[item]).question_analyses) == stays


def test_a_question_keeps_three_distinct_verdicts_and_one_conflict():
    conflicts = [verdict(sentence, "fabricated", reason="직접 충돌합니다") for sentence in (DEED, BOAST)]
    others = [verdict(sentence) for sentence in (BOAST, PERIOD, f" {PERIOD}", "책임감", "실사")]
    assert [item.sentence for item in kept(verdicts=conflicts + others).question_analyses] == [DEED, PERIOD, "책임감"]


def test_even_a_dropped_strength_silences_a_criticism():
    result = kept(verdicts=[verdict(BOAST)], keyStrengths=[{"title": "", "quote": BOAST.replace(" ", "")}])
    assert (result.key_strengths, result.question_analyses) == ([], [])


@pytest.mark.parametrize(
    ("rewrite", "shown"),
    [
        (f" {REWRITE}\n", REWRITE),
        ("N/A", None),
        ("6개월동안 일했습니다.", None),
        ("기간을 정확히 표기하십시오.", None),
        ("인턴 경험을 수정하는 방향입니다.", None),
        ("창고에서 일하고 싶습니다.", None),
    ],
)
def test_a_poor_improvement_is_blanked_and_its_item_stays(rewrite, shown):
    [item] = kept(verdicts=[verdict(PERIOD, improvement=rewrite)]).question_analyses
    assert item.improvement == shown


def test_highlights_are_measured_in_utf16_and_not_repeated():
    sent = [
        ("🙂" * 41, "가"),
        ("제목", "🙂" * 101),
        ("🙂" * 40, "가"),
        ("A b", "나"),
        ("ab", "나 "),
        ("셋", "다"),
        ("넷", "라"),
    ]
    items = [{"title": title, "quote": quote} for title, quote in sent]
    result = kept(keyStrengths=items, keyWeaknesses=items)
    assert [item.quote for item in result.key_strengths] == ["가", "나", "다"]
    assert [item.quote for item in result.key_weaknesses] == ["라"]


@pytest.mark.parametrize(
    ("keyword", "requirements", "answer", "stays"),
    [
        ("단가 협상", "단가를 협상하는 분", FIRST, True),
        ("단가 산정", "단가를 협상하는 분", FIRST, True),
        ("단가 산정 검토", "단가를 협상하는 분", FIRST, False),
        ("협상 경험", "협상 경험", FIRST, False),
        ("협상력", "협상력을 갖춘 분", FIRST, True),
        ("협상력", "가격협상력", FIRST, False),
        ("Kafka", "We use Kafka.", FIRST, False),
        ("Kafka", "Kafka를 쓰는 분", FIRST, True),
        ("Kafka topic", "Kafka topic", FIRST, False),
        ("운영 3 년 이상", "운영 3년 이상", FIRST, False),
        ("단가 협상", "단가 협상", "협상에서는 물러서지 않았습니다.", False),
        ("단가 협상", "단가 협상", "재협상과 협상력을 배웠습니다.", True),
        ("단가 협상", "단가 협상", "구매단가협상을 했습니다.", False),
        ("하나 두울 세엣 네엣 다섯 여섯 일곱", "하나 두울 세엣 네엣", "다섯 여섯 일곱", False),
    ],
)
def test_a_keyword_must_be_demanded_and_missing(keyword, requirements, answer, stays):
    sent = [{"keyword": keyword, "source": "qualification"}] * 2
    assert len(kept(letter(answer, requirements=requirements), missingKeywords=sent).missing_keywords) == stays
