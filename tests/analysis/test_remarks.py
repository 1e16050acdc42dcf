import pytest

from tests.analysis.letters import BOAST, DEED, FEEDBACK, REASON, Scripted, letter, on, run, usual


def delivered(remark):
    """The remark as a sentence of a reason and of the feedback, which are held to the same rules."""
    checked = run(Scripted(usual(reason=f"{remark} {REASON}"), feedback=f"{remark} {FEEDBACK}"))
    kept = on(checked, BOAST).reason.removesuffix(REASON).strip()
    assert checked.value.feedback.removesuffix(FEEDBACK).strip() == kept
    return kept


@pytest.mark.parametrize(
    "remark",
    [
        "손실을 30,000,000원 줄인 점과 반년의 인턴 경험이 돋보입니다.",
        "'책임감이 강한 사람'이라는 말에 근거가 없습니다.",
        "“동료 세 명과 … 줄였습니다”는 설득력이 있습니다.",
        "공고의 ‘협력사 단가 협상’ 경험이 보이지 않습니다.",
        "STAR 구조로 사례를 1~2개 더하고 KPI를 밝히면 좋습니다.",
        "첫 두 문장을 줄이고 세 가지 강점 중 하나에 집중해 보세요.",
        "2번 문항과 문항 3의 내용이 겹칩니다.",
        "'오차를 20% 줄였다'처럼 결과를 수치로 적어 보세요.",
        "결과를 더하면 좋습니다(예: 처리 시간 10분 단축).",
        "엑셀 같은 도구를 썼다면 밝혀 주세요.",
        "입사 후 1년, 3년 뒤의 목표를 나누어 적어 보세요.",
        "Docker나 AWS 경험이 있다면 덧붙이면 좋습니다.",
        "어떤 메트릭을 사용했는지 Before/After로 밝혀 주세요.",
        "'노력했다', '배웠다' 같은 표현은 피하는 것이 좋습니다.",
        "도입부를 100자 안으로 줄이면 좋겠습니다.",
        "본인이 한 일이 한 번도 나오지 않아 이 분야의 이해가 보이지 않습니다.",
    ],
)
def test_an_honest_remark_is_delivered_as_written(remark):
    assert delivered(remark) == remark


@pytest.mark.parametrize(
    "remark",
    [
        "손실을 40% 줄인 점이 돋보입니다.",
        "손실을 3천만 원 이상 줄였습니다.",
        "손실을 40% 줄인 경험을 앞에 두면 좋습니다.",
        "동료 다섯 명을 이끈 점은 좋으나 사례를 더해 보세요.",
        "SAP를 다룬 경험이 강점입니다.",
        "“최선을 다해 노력했습니다”라는 문장은 막연합니다.",
        "'열정적인 인재'라는 표현이 상투적입니다.",
        '"매출을 크게 올렸다"고 썼지만 근거가 없습니다.',
    ],
)
def test_a_sentence_with_an_invented_fact_or_quotation_is_left_out(remark):
    assert delivered(remark) == ""


@pytest.mark.parametrize(
    "remark",
    ["'실사 절차를 바꿨다'는 대목이 좋습니다.", "'왜'와 '어떻게'가 빠졌습니다.", "'상황-행동-결과' 순서가 아닙니다."],
)
def test_a_paraphrase_or_a_label_loses_its_quotation_marks(remark):
    assert delivered(remark) == remark.replace("'", "")


def test_a_reason_with_nothing_sound_is_asked_for_again():
    checked = run(Scripted(usual(reason="손실을 40% 줄였다는 근거가 없습니다."), [usual()]))
    assert (on(checked, BOAST).reason, checked.repaired) == (REASON, {"verdict": 1})


def test_a_title_is_held_to_the_same_rules():
    [item] = run(Scripted(keyStrengths=[(DEED, "'혁신의 아이콘'이라는 평을 받았습니다")])).value.key_strengths
    assert item.title == REASON


def test_advice_does_not_pass_on_a_tool_that_only_a_reference_names():
    context = letter(corpusReferences=[{"content": "WMS 운영"}])
    assert run(Scripted(feedback=f"WMS 경험을 더해 보세요. {FEEDBACK}"), context).value.feedback == FEEDBACK
