import unicodedata

import pytest

from jobdri_tasks.llm.port import Need
from tests.analysis.letters import (
    BOAST,
    DEED,
    FEEDBACK,
    FIRST,
    NEED,
    OTHER_PERIOD,
    PERIOD,
    REWRITE,
    Scripted,
    letter,
    on,
    run,
    usual,
    verdict,
)


def test_sound_verdicts_need_no_repair():
    model = Scripted(usual()[::-1])
    checked = run(model)
    assert [(item.question_id, item.sentence, item.improvement) for item in checked.value.question_analyses] == [
        (71, DEED, None),
        (71, BOAST, REWRITE),
        (71, PERIOD, None),
    ]
    assert (len(model.stored), checked.repaired, checked.left_out) == (2, {}, {})


@pytest.mark.parametrize(
    "rewrite",
    [
        "저는 손실을 40% 줄인 사람입니다.",
        "저는 삼 년 동안 책임을 다한 사람입니다.",
        "저는 엑셀로 실사를 챙기는 사람입니다.",
        "성과 수치를 추가하면 좋습니다.",
        "저는 책임감을 보완하겠습니다.",
        "책임감이 강한 사람입니다.",
        "저는 손실을 ○○% 줄인 사람입니다.",
        "저는 [성과]를 낸 사람입니다.",
        "저는 (전화번호 가림)으로 늘 연락을 받는 사람입니다.",
        None,
    ],
)
def test_an_unusable_rewrite_is_asked_for_again(rewrite):
    model = Scripted(usual(improvement=rewrite), [[verdict(BOAST)]])
    checked = run(model)
    assert on(checked, BOAST).improvement == REWRITE
    assert checked.repaired == {"improvement": 1}
    assert [prompt.need for prompt in model.asked("analysis-recovery")] == [Need.OPTIONAL]


def test_a_rewrite_may_respell_a_figure_of_its_own_answer_only():
    rewrite = "저는 동료 3명과 30,000,000원을 아낀 사람입니다."
    assert on(run(Scripted(usual(improvement=rewrite))), BOAST).improvement == rewrite
    assert on(run(Scripted(usual(improvement=rewrite)), letter(BOAST, DEED)), BOAST).improvement is None


def test_a_rewrite_may_name_the_company():
    rewrite = "저는 SK에서도 맡은 일을 끝까지 책임지는 사람입니다."
    assert on(run(Scripted(usual(improvement=rewrite)), letter(companyName="SK물류")), BOAST).improvement == rewrite


def test_a_rewrite_that_retells_an_example_is_asked_for_again():
    context = letter(fewShot={"promptBlock": "답변: 학생회 예산을 맡아 축제 적자를 흑자로 돌려놓았습니다."})
    model = Scripted(usual(improvement="저는 학생회에서 축제를 흑자로 만든 책임감 있는 사람입니다."), [usual()])
    assert on(run(model, context), BOAST).improvement == REWRITE


def test_a_rewrite_that_stays_wrong_is_left_out_after_two_different_repairs():
    wrong = usual(improvement="저는 손실을 40% 줄인 사람입니다.")
    model = Scripted(wrong, [wrong] * 5)
    checked = run(model)
    assert on(checked, BOAST).improvement is None
    assert checked.left_out == {"improvement": 1}
    assert ["40%" in prompt.text for prompt in model.asked("analysis-recovery")] == [True, True]


def test_a_model_that_twice_finds_no_safe_rewrite_is_not_asked_a_third_time():
    model = Scripted(usual(improvement=None), [usual(improvement=None)] * 2)
    run(model)
    assert len(model.asked("analysis-recovery")) == 1


@pytest.mark.parametrize("wrong", [999, -1, 0, NEED, "[숫자로 일하는 사람]", DEED])
def test_a_verdict_on_no_new_sentence_is_replaced(wrong):
    checked = run(Scripted([verdict(DEED, "proven"), verdict(wrong), verdict(PERIOD, "proven")], [[verdict(BOAST)]]))
    assert [item.sentence for item in checked.value.question_analyses] == [DEED, BOAST, PERIOD]
    assert checked.repaired == {"verdict": 1}


def test_a_wrong_number_is_mended_from_a_rewrite_that_repeats_its_sentence():
    rewrite = "저는 실사 절차를 바꿀 만큼 책임감이 강한 사람입니다."
    model = Scripted([verdict(DEED, "proven"), verdict(999, improvement=rewrite), verdict(PERIOD, "proven")])
    assert on(run(model), BOAST).improvement == rewrite
    assert not model.asked("analysis-recovery")


def test_a_failed_repair_keeps_the_first_result():
    checked = run(Scripted(usual()[:2]))
    assert [item.sentence for item in checked.value.question_analyses] == [DEED, BOAST]
    assert checked.left_out == {"verdict": 1}


def test_a_short_answer_gets_one_verdict_for_each_distinct_sentence():
    model = Scripted()
    assert len(run(model, letter(f"[소제목]\n{BOAST} {BOAST}")).value.question_analyses) == 1
    assert not model.asked("analysis-recovery")


def test_praise_that_denies_a_doubt_is_reworded_and_praise_that_doubts_is_refused():
    denied = run(Scripted([verdict(DEED, "proven", reason="결과가 분명해 보완이 필요하지 않습니다.")]), letter(DEED))
    assert on(denied, DEED).reason == "결과가 분명해 보완은 필요하지 않습니다."
    doubting = run(Scripted([verdict(DEED, "proven", reason="근거가 부족합니다.")]), letter(DEED))
    assert doubting.value.question_analyses == []


def test_a_plan_in_the_applicants_own_words_is_not_lost_as_advice():
    plan = "새로운 방향을 제시하겠습니다."
    model = Scripted([verdict(plan, improvement="실사 경험을 살려 재고 관리 방안을 제시하겠습니다.")])
    assert on(run(model, letter(plan)), plan).improvement == "실사 경험을 살려 재고 관리 방안을 내놓겠습니다."


def test_line_numbers_do_not_reach_the_applicant():
    checked = run(Scripted(usual(reason="[4]와 달리 근거가 없습니다([4], [6]). [4]번 문장을 참고할 만합니다.")))
    assert on(checked, BOAST).reason == "해당 문장과 달리 근거가 없습니다. 해당 문장을 참고할 만합니다."


def test_decomposed_text_is_quoted_as_written_and_its_echo_is_no_rewrite():
    written = unicodedata.normalize("NFD", BOAST)
    checked = run(Scripted([verdict(BOAST, improvement=BOAST)]), letter(written))
    assert on(checked, written).improvement is None


def test_a_conflict_comes_first_and_quotes_the_other_statement():
    conflict = verdict(OTHER_PERIOD, "fabricated", against=PERIOD, reason="인턴 기간이 다릅니다.")
    checked = run(Scripted([verdict(PERIOD, "proven"), conflict]), letter(f"{PERIOD} {OTHER_PERIOD}"))
    first = checked.value.question_analyses[0]
    assert (first.sentence, first.status) == (OTHER_PERIOD, "fabricated")
    assert first.reason == f"인턴 기간이 다릅니다. 이 문장은 같은 답변의 “{PERIOD}” 부분과 직접 충돌합니다."


@pytest.mark.parametrize("against", [None, 999, BOAST])
def test_an_accusation_without_a_second_statement_is_not_delivered(against):
    checked = run(Scripted(usual(status="fabricated", against=against, reason="사실과 충돌합니다.")))
    assert [item.sentence for item in checked.value.question_analyses] == [DEED, PERIOD]


def test_a_second_conflict_in_one_answer_is_kept_as_mentioned():
    both = [verdict(BOAST, "fabricated", against=NEED), verdict(OTHER_PERIOD, "fabricated", against=PERIOD)]
    checked = run(Scripted(both), letter(f"{FIRST} {OTHER_PERIOD}"))
    assert [item.status for item in checked.value.question_analyses] == ["fabricated", "mentioned"]
    assert PERIOD in on(checked, OTHER_PERIOD).reason


CHARGE = "두 문항의 인턴 기간이 서로 달라 신뢰를 잃습니다."


def across(*repairs, pair=(OTHER_PERIOD, PERIOD)):
    model = Scripted(
        [*usual(), verdict(OTHER_PERIOD, "proven")],
        repairs,
        conflicts=[pair, pair[::-1]],
        feedback=f"{CHARGE} {FEEDBACK}",
    )
    return run(model, letter(FIRST, "", OTHER_PERIOD)), model


def test_a_conflict_across_answers_is_shown_once_with_a_reason_and_a_rewrite():
    checked, _ = across([verdict(OTHER_PERIOD, "fabricated", against=PERIOD, improvement="창고에서 인턴을 했습니다.")])
    [item] = [item for item in checked.value.question_analyses if item.status == "fabricated"]
    assert (item.question_id, item.improvement) == (73, "창고에서 인턴을 했습니다.")
    assert f"1번 문항의 “{PERIOD}”" in item.reason
    assert CHARGE in checked.value.feedback


def test_a_conflict_that_a_second_look_denies_is_withdrawn():
    checked, _ = across([verdict(OTHER_PERIOD, "proven")])
    assert on(checked, OTHER_PERIOD).status == "proven"
    assert checked.left_out == {"conflict": 1}


@pytest.mark.parametrize("repairs", [[], [[]], [[verdict(OTHER_PERIOD, "fabricated", against=999)]] * 2])
def test_a_conflict_that_no_second_look_confirms_accuses_nobody(repairs):
    checked, _ = across(*repairs)
    assert on(checked, OTHER_PERIOD).status == "proven"
    assert (checked.value.feedback, checked.left_out) == (FEEDBACK, {"conflict": 1})


@pytest.mark.parametrize("pair", [(PERIOD, PERIOD), (PERIOD, 999), (1, 2), (PERIOD,), (PERIOD, BOAST, DEED)])
def test_a_conflict_that_points_at_no_two_statements_costs_no_call(pair):
    checked, model = across(pair=pair)
    assert all(item.status != "fabricated" for item in checked.value.question_analyses)
    assert not model.asked("analysis-recovery")
