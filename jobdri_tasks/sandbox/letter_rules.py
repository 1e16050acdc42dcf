"""The stand-in's reading of a letter. A sentence is evidence if it tells of a finished deed with a figure or an
outcome. Rules cannot weigh two statements against each other, so they never report a conflict.
"""

import re
from functools import lru_cache
from typing import Any

from jobdri_tasks.analysis.filters import MOST_ITEMS, KeywordRules, rewrite_fault, squeeze
from jobdri_tasks.analysis.values import Context, Question
from jobdri_tasks.analysis.wording import without_own_advice_words
from jobdri_tasks.sandbox.reading import LABEL, Lines, block, numbered, share, stems
from jobdri_tasks.text.privacy import PLACEHOLDERS
from jobdri_tasks.text.segments import is_heading

_PAST_SYLLABLES = "".join(chr(code) for code in range(0xAC00 + 20, 0xD7A4, 28) if chr(code) not in "있겠")
_DEED = re.compile(rf"(.*[{_PAST_SYLLABLES}])(?:습니다|어요|다|음)\W*")
_OUTCOME = re.compile(r"줄[였여]|높[였여]|낮[췄춰]|늘[렸려]|없[앴애]|개선|단축|절감|달성|해결|구축|도입|수상|출시")
_FIGURE = re.compile(r"\d")
_PLAN = re.compile(r"겠|싶습니다|입사 후")
_OPENING = re.compile(r"^(?:[-*•·] ?)?(?:(?:저는|그리고|또한|그래서|특히|이를 통해|이 과정에서),? )*")
_PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS.values())))
_COVERED_SHARE = 0.4
_KEYWORD_WORDS = 3
_KEYWORD_CHARS = 40


def verdicts(prompt: str) -> dict[str, Any]:
    """The strongest sentence, and those that a rewrite helps most."""
    lines = numbered(block(prompt, "answer"))
    sentences = _sentences(lines)
    evidence, squeezed = _evidence(sentences), squeeze("".join(lines.values()))
    claims = [number for number in sentences if number not in evidence]
    rewrites: dict[int, str] = {}
    for number in claims:
        rewrite = _rewrite(sentences[number], [sentences[other] for other in evidence])
        if not rewrite_fault(rewrite, sentences[number], squeezed) and len(rewrites) < MOST_ITEMS:
            rewrites[number] = rewrite
    chosen = list(dict.fromkeys([*evidence[:1], *rewrites, *evidence, *claims]))[:MOST_ITEMS]
    items = [
        {
            "sentence": number,
            "reason": _reason(sentences[number]),
            "status": "proven" if number in evidence else "mentioned",
            "against": None,
            "improvement": rewrites.get(number),
        }
        for number in chosen
    ]
    return {"questionAnalyses": items}


def overall(prompt: str) -> dict[str, Any]:
    """Scores follow the share of the posting's lines that the answers echo, and of sentences that are evidence."""
    demands = numbered(block(prompt, "posting").partition("# 우대 사항")[0])
    answers = [numbered(text) for text in re.findall(r"^<answer>(.*?)</answer>", prompt, re.MULTILINE | re.DOTALL)]
    sentences = _sentences({number: line for answer in answers for number, line in answer.items()})
    evidence, written = _evidence(sentences), "\n".join(sentences.values())
    words = stems(written)
    gaps = [number for number, line in demands.items() if share(stems(line), words) < _COVERED_SHARE]
    claims = [number for number in sentences if number not in evidence]
    weaknesses = [
        {"quote": number, "title": "공고의 이 항목과 이어지는 경험이 보이지 않습니다."} for number in gaps[:2]
    ]
    weaknesses += [{"quote": number, "title": _reason(sentences[number])} for number in claims[:1]]
    advice = "공고에만 있는 항목의 경험부터 채워 보세요." if gaps else "주장만 있는 문장에 행동과 결과를 이어 보세요."
    return {
        "conflicts": [],
        "keywords": _keywords(demands, gaps, written),
        "keyStrengths": [{"quote": number, "title": _reason(sentences[number])} for number in evidence[:MOST_ITEMS]],
        "keyWeaknesses": weaknesses,
        "jobFit": _score(1 - len(gaps) / len(demands) if demands else 0.5),
        "impact": _score(1.5 * len(evidence) / max(1, len(sentences))),
        "completeness": _score(sum(min(len(answer), 8) for answer in answers) / (9 * len(answers) or 1)),
        "feedback": f"{LABEL} 행동과 결과가 드러나는 문장은 {_extent(len(evidence), len(sentences))}. "
        f"답변의 표현과 겹치는 업무와 요건은 {_extent(len(demands) - len(gaps), len(demands))}. {advice}",
    }


def _sentences(lines: Lines) -> Lines:
    """Each distinct sentence, under its first number."""
    numbers = {line: number for number, line in reversed(lines.items())}
    return {
        number: line
        for number, line in lines.items()
        if numbers[line] == number and (line.endswith("다.") or (not is_heading(line) and any(map(str.isalpha, line))))
    }


@lru_cache(maxsize=4096)
def _strength(sentence: str) -> int:
    if _PLAN.search(sentence) or not _DEED.fullmatch(sentence):
        return 0
    return 2 * bool(_FIGURE.search(sentence)) + bool(_OUTCOME.search(sentence))


def _evidence(sentences: Lines) -> list[int]:
    """Strongest first."""
    return sorted(
        (number for number, line in sentences.items() if _strength(line)), key=lambda n: -_strength(sentences[n])
    )


def _reason(sentence: str) -> str:
    if strength := _strength(sentence):
        return {
            1: "본인의 행동과 그로 인한 변화가 드러납니다.",
            2: "맡은 업무의 규모를 수치로 보여 줍니다.",
            3: "행동과 그 결과를 수치와 함께 보여 줍니다.",
        }[strength]
    if _PLAN.search(sentence):
        return "포부는 있으나 이를 뒷받침할 경험과 이어지지 않습니다."
    return "무엇을 해서 어떤 결과를 냈는지가 문장에 보이지 않습니다."


def _rewrite(sentence: str, evidence: list[str]) -> str:
    """Leads into the claim with the closest deed of the same answer, so that no fact is new."""
    claim, words = _PLACEHOLDER.sub("", _OPENING.sub("", sentence)).strip(), stems(sentence)
    claim = without_own_advice_words(claim, sentence)
    plan = bool(_PLAN.search(sentence))
    for other in sorted(evidence, key=lambda other: -len(stems(other) & words)):
        deed = _DEED.fullmatch(_OPENING.sub("", other))
        if deed and not _PLACEHOLDER.search(other):
            rewrite = f"{deed[1]}던 경험을 바탕으로, {claim}" if plan else f"{deed[1]}으며, {claim}"
            if not rewrite_fault(rewrite, sentence, ""):
                return rewrite
    if sentence.isascii():
        return f"In practice: {claim}"
    return f"지금까지의 경험을 바탕으로, {claim}" if plan else f"실제로 저는 {claim}"


def _keywords(demands: Lines, gaps: list[int], written: str) -> list[str]:
    if not gaps:
        return []
    rules = KeywordRules(Context(task="\n".join(demands.values()), questions=[Question(question_id=1, answer=written)]))
    phrases = (" ".join(_OPENING.sub("", demands[number]).split()[:_KEYWORD_WORDS]) for number in gaps)
    trimmed = dict.fromkeys(re.sub(r" (?:및|또는|\S+[을를이가와과]|\S+에서)$|,$", "", phrase) for phrase in phrases)
    kept = [phrase for phrase in trimmed if len(phrase) <= _KEYWORD_CHARS and rules.keeps(phrase, "mainTask")]
    return kept[:MOST_ITEMS]


def _extent(part: int, whole: int) -> str:
    """In words, since feedback may hold no figure that the letter lacks."""
    return "대부분입니다" if 3 * part > 2 * whole else "일부입니다" if part else "없습니다"


def _score(fraction: float) -> int:
    return round(40 + 50 * min(1.0, fraction))
