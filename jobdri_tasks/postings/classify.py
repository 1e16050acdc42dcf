"""Chooses a posting's category among the candidates."""

from collections.abc import Sequence

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Model
from jobdri_tasks.postings import prompts
from jobdri_tasks.postings.fields import MIN_CONFIDENCE, one_line
from jobdri_tasks.postings.values import Candidate, Classification, Extracted
from jobdri_tasks.text.privacy import has_placeholder

_BY_SEARCH = "AI 분류 결과를 확인하지 못해 공고와 가장 비슷한 직무를 선택했습니다."
_BY_MODEL = "공고의 업무 내용과 가장 가까운 직무입니다."


def classify(extracted: Extracted, candidates: Sequence[Candidate], model: Model) -> Classification:
    """The model's choice under the candidate's own names, or else the first candidate with its score as confidence."""
    if not candidates:
        raise Failure(Code.INPUT_NO_CATEGORY)
    [reply] = model.ask(prompts.choice(extracted, candidates))
    if reply is None:
        chosen, reason = candidates[0], _BY_SEARCH
        confidence = min(chosen.score, 1.0) if chosen.score > 0 else 0.0
    else:
        chosen = next(each for each in candidates if each.detail_classification_id == reply.detail_classification_id)
        reason = "" if has_placeholder(reply.reason) else one_line(reply.reason)
        confidence = reply.confidence
    # A category is no surer than that there is a posting at all, and Spring would refuse to save this one.
    if extracted.confidence < MIN_CONFIDENCE:
        confidence = min(confidence, extracted.confidence)
    return Classification(**chosen.model_dump(exclude={"score"}), reason=reason or _BY_MODEL, confidence=confidence)
