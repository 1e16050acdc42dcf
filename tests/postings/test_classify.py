import pytest

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.postings.classify import classify
from tests.postings.scripted import CANDIDATES, Scripted, extracted

CHOICE = {"reason": "서버 개발이 주된 업무입니다.", "detail_classification_id": 12, "confidence": 0.9}


def test_the_chosen_candidate_gives_its_own_names():
    chosen = classify(extracted(), CANDIDATES, Scripted(lambda _: CHOICE))
    assert chosen.model_dump(by_alias=False) == CHOICE | {
        "detail_classification_name": "백엔드",
        "middle_classification_name": "개발",
        "big_classification_name": "IT",
    }


@pytest.mark.parametrize("reply", [None, CHOICE | {"detail_classification_id": 99}, CHOICE | {"confidence": 90}])
def test_an_unusable_reply_falls_back_to_the_first_candidate_and_its_score(reply):
    chosen = classify(extracted(), CANDIDATES, Scripted(lambda _: reply))
    assert (chosen.detail_classification_id, chosen.confidence) == (11, 0.41)


def test_a_doubtful_extraction_caps_the_confidence():
    assert classify(extracted(confidence=0.2), CANDIDATES, Scripted(lambda _: CHOICE)).confidence == 0.2


def test_a_reason_holds_no_placeholder():
    chosen = classify(extracted(), CANDIDATES, Scripted(lambda _: CHOICE | {"reason": "(전화번호 가림) 상담 업무"}))
    assert "가림" not in chosen.reason


def test_no_candidates_is_a_failure_that_costs_nothing():
    model = Scripted(lambda _: CHOICE)
    with pytest.raises(Failure) as raised:
        classify(extracted(), [], model)
    assert (raised.value.code, model.prompts) == (Code.INPUT_NO_CATEGORY, [])
