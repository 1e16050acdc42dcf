"""What Spring keeps of an analysis. It drops the rest without a word, and still charges the credit.

Where builds of the backend differ, these are the strictest rules of any build.
"""

import re
from collections.abc import Iterable
from typing import Literal

from jobdri_tasks.analysis.values import Analysis, Context, Highlight, MissingKeyword, SentenceAnalysis
from jobdri_tasks.text.length import units

MOST_ITEMS = 3  # of each list, and of each question's verdicts
TITLE_UNITS, QUOTE_UNITS, KEYWORD_UNITS = 80, 200, 60

_TRIMMED = "".join(map(chr, range(0x21)))  # what Java's trim() removes
_RARE_SPACE = re.compile(r"[\t\x0b\f\r]")


def squeeze(text: str) -> str:
    """Lower case, without ASCII white space."""
    squeezed = text.lower().replace(" ", "").replace("\n", "")
    return squeezed if squeezed.isprintable() else _RARE_SPACE.sub("", squeezed)


def _trim(text: str) -> str:
    return text.strip(_TRIMMED)


def _blank(text: str) -> bool:
    return not _trim(text).strip()


def _phrases(*alternatives: str) -> re.Pattern[str]:
    """A pattern for squeezed text, written with its spaces."""
    return re.compile("|".join(alternatives).replace(" ", ""))


DOUBT = _phrases("근거가 부족|성과가 부족|수치가 부족|구체성이 부족|보완이 필요|드러나지 않음|확인하기 어려움")
_CONFLICT = _phrases(
    "직접 충돌|사실과 충돌|조건과 충돌|요건과 충돌|서로 충돌|상충",
    "하지 않았다고|경험이 없다고|없다고 밝혔|실제로 하지 않았",
)
_ADVICE = _phrases(
    r"추가하세요|보완하세요|수정하세요|작성하세요|해주세요|필요합니다|해야 합니다|명확히 해야|명확히 하세요",
    r"하세요\.?$|하십시오\.?$|해주십시오\.?$",
    "구체적으로 (?:작성|설명|서술했습니다|서술합니다)|명확히 (?:작성|(?:설명|서술)(?:했습니다|합니다))",
    "성과를 강조했습니다|수치로 명시했습니다|더 설득력 있게 작성했습니다|추가해 보|추가하면 좋|설명해 보",
    "강조하겠|추가하겠|보완하겠|드러내겠|제시하겠|작성할 수 있|설명할 수 있",
    "추가할 수 있|수정할 수 있|수정하는 방향|강조하는 방향",
)
_PAST, _FUTURE = _phrases("했습니다|였습니다"), _phrases("하겠습니다|되겠습니다|싶습니다")
CREDENTIAL = _phrases(
    r"경력 \d+ 년|\d 년 (?:이상|이하|미만|초과)",
    "자격증|면허|공인성적|어학성적|토익|toeic|토플|toefl|opic|ielts|학위|전공|졸업|학력|신입|근무 가능|국적|나이|연령",
    "사회복지사|청소년지도사|청소년상담사|직업상담사|임상심리사|대졸|고졸",
)
_RUN = re.compile(r"[가-힣]+|[a-z0-9+#.]+")
_SUFFIXES = (
    *("했습니다", "았습니다", "었습니다", "으로", "에서", "하며", "하고", "하는", "까지", "부터", "에게", "보다"),
    *"은는이가을를와과의에로한",
)
_STOP_WORD = re.compile(
    "경험|역량|업무|관련|가능|보유|필수|우대|자격|요건|사항|직무|수행|활용|사용|기반|중심|대한|통한|또는|위한|있는|없는"
)

RewriteFault = Literal["empty", "unchanged", "advice", "tense"]


def rewrite_fault(rewrite: str, sentence: str, squeezed_answer: str) -> RewriteFault | None:
    """Why Spring would blank this improvement."""
    new, old = squeeze(rewrite), squeeze(sentence)
    if _blank(rewrite) or new in ("null", "n/a", "na", "없음"):
        return "empty"
    if new in squeezed_answer:
        return "unchanged"
    if _ADVICE.search(new):
        return "advice"
    if (_PAST.search(old) and _FUTURE.search(new)) or (_FUTURE.search(old) and _PAST.search(new)):
        return "tense"
    return None


def _stem(run: str) -> str:
    while run.endswith(_SUFFIXES):
        suffix = next((suffix for suffix in _SUFFIXES if run.endswith(suffix) and len(run) - len(suffix) >= 2), None)
        if suffix is None:
            break
        run = run[: -len(suffix)]
    return run


def _tokens(text: str) -> set[str]:
    stems = map(_stem, _RUN.findall(text.lower()))
    return {stem for stem in stems if len(stem) >= 2 and not _STOP_WORD.fullmatch(stem)}


def _has_token(lower_text: str, token: str) -> bool:
    """Whether the token is among the text's. Only the words that begin with it are stemmed."""
    at = lower_text.find(token)
    while at >= 0 and (run := _RUN.match(lower_text, at)):
        starts_run = at == 0 or not _RUN.fullmatch(lower_text, at - 1, at + 1)
        if starts_run and _stem(run.group()) == token:
            return True
        at = lower_text.find(token, run.end())
    return False


class KeywordRules:
    """Spring's tests of one missing keyword."""

    def __init__(self, context: Context) -> None:
        self._sources = {"mainTask": context.task.lower(), "qualification": context.requirements.lower()}
        self._letter = "\n".join(question.answer for question in context.questions).lower()

    def keeps(self, keyword: str, source: str) -> bool:
        return source in self.sources(keyword)

    def sources(self, keyword: str) -> list[str]:
        """The sources under which the keyword is kept."""
        squeezed = squeeze(keyword)
        if units(_trim(keyword)) > KEYWORD_UNITS or CREDENTIAL.search(squeezed):
            return []
        tokens = _tokens(keyword)
        if not tokens or (len(tokens) == 1 and len(min(tokens)) < 3):
            return []
        mentioned = sum(_has_token(self._letter, token) for token in tokens)
        if 2 * mentioned >= len(tokens) or mentioned >= 3 or squeezed in squeeze(self._letter):
            return []
        return [
            source
            for source, text in self._sources.items()
            if 2 * sum(_has_token(text, token) for token in tokens) >= len(tokens)
        ]


def surviving(analysis: Analysis, context: Context) -> Analysis:
    """The analysis without what Spring would drop. An improvement that Spring would blank is None."""
    strengths = _highlights(analysis.key_strengths, barred=set())
    kept = {
        "key_strengths": strengths,
        "key_weaknesses": _highlights(analysis.key_weaknesses, barred={squeeze(item.quote) for item in strengths}),
        "missing_keywords": _keywords(analysis.missing_keywords, context),
        "question_analyses": _verdicts(analysis, context),
    }
    return analysis.model_copy(update=kept)


def _highlights(items: Iterable[Highlight], barred: set[str]) -> list[Highlight]:
    kept: dict[tuple[str, str], Highlight] = {}
    for item in items:
        fits = units(_trim(item.title)) <= TITLE_UNITS and units(_trim(item.quote)) <= QUOTE_UNITS
        if fits and not _blank(item.title) and not _blank(item.quote) and (quote := squeeze(item.quote)) not in barred:
            kept.setdefault((squeeze(item.title), quote), item)
    return list(kept.values())[:MOST_ITEMS]


def _keywords(items: list[MissingKeyword], context: Context) -> list[MissingKeyword]:
    if not items:
        return []
    rules, kept = KeywordRules(context), dict[str, MissingKeyword]()
    for item in items:
        if rules.keeps(item.keyword, item.source):
            kept.setdefault(squeeze(item.keyword), item)
    return list(kept.values())[:MOST_ITEMS]


def _reason_holds(item: SentenceAnalysis) -> bool:
    if item.status == "proven":
        return not _blank(item.reason) and not DOUBT.search(squeeze(item.reason))
    return item.status == "mentioned" or _CONFLICT.search(squeeze(item.reason)) is not None


def _verdicts(analysis: Analysis, context: Context) -> list[SentenceAnalysis]:
    answers = {question.question_id: question.answer for question in context.questions}
    squeezed = {question_id: squeeze(answer) for question_id, answer in answers.items()}
    praised = {squeeze(item.quote) for item in analysis.key_strengths}  # every one sent, kept or not
    statuses: dict[int, list[str]] = {question_id: [] for question_id in answers}
    seen: set[tuple[int, str]] = set()
    kept = []
    for item in analysis.question_analyses:
        question_id, sentence = item.question_id, item.sentence
        if question_id not in answers or _blank(sentence) or not _reason_holds(item):
            continue
        accepted, key = statuses[question_id], (question_id, _trim(sentence))
        if len(accepted) >= MOST_ITEMS or (item.status != "proven" and squeeze(sentence) in praised) or key in seen:
            continue
        seen.add(key)
        if sentence not in answers[question_id] or (item.status == "fabricated" and "fabricated" in accepted):
            continue
        accepted.append(item.status)
        rewrite = item.improvement
        if rewrite is not None:
            blanked = item.status == "proven" or rewrite_fault(rewrite, sentence, squeezed[question_id])
            rewrite = None if blanked else _trim(rewrite)
        kept.append(item if rewrite == item.improvement else item.model_copy(update={"improvement": rewrite}))
    return kept
