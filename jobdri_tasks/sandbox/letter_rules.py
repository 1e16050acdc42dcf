"""The stand-in's reading of a letter. A sentence is evidence if it tells of a finished deed with a figure or an
outcome. The one conflict that it knows is a named project told once as a team's and once as one person's.
"""

import re
from functools import lru_cache
from typing import Any

from jobdri_tasks.analysis.filters import MOST_ITEMS, KeywordRules, rewrite_fault, squeeze
from jobdri_tasks.analysis.values import Context, Question
from jobdri_tasks.analysis.wording import without_own_advice_words
from jobdri_tasks.postings.wording import PLACEHOLDER
from jobdri_tasks.sandbox.reading import LABEL, Lines, block, numbered, share, stems
from jobdri_tasks.text.segments import is_heading

_PAST_SYLLABLES = "".join(chr(code) for code in range(0xAC00 + 20, 0xD7A4, 28) if chr(code) not in "있겠")
_DEED = re.compile(rf"(.*[{_PAST_SYLLABLES}])(?:습니다|어요|다|음)\W*")
_OUTCOME = re.compile(r"줄[였여]|높[였여]|낮[췄춰]|늘[렸려]|없[앴애]|개선|단축|절감|달성|해결|구축|도입|수상|출시")
_FEELING = re.compile(r"자신감|깨달|느꼈|배웠|생각했|노력했|최선을|수 있다는")
_FIGURE = re.compile(r"\d")
_PLAN = re.compile(r"겠|싶습니다|입사 후")
_REFERS_BACK = re.compile(r"(?:그 덕분에|그 결과|이를 통해|[이그] 과정에서|[이그] 경험으로),? ")
_OPENING = re.compile(rf"^(?:[-*•·] ?)?(?:(?:저는|그리고|또한|그래서|특히),? |{_REFERS_BACK.pattern})*")
_SOLO = re.compile(r"팀원 없이 (?:(?:저 )?혼자서? )?|(?:개인|1인) (?=프로젝트)")
_TEAM = re.compile(r"팀 프로젝트|명이 (?:함께|한 팀)|팀장을 맡")
_PROJECT = re.compile(r"['‘\"“](\w[\w ]{1,20})['’\"”]|(\w{2,})(?<![한는던든은의인]) (?:서비스|프로젝트|앱)")
_CONFLICT = "같은 프로젝트를 한 곳에서는 팀으로, 다른 곳에서는 혼자 했다고 썼습니다."
_COVERED_SHARE = 0.4
_KEYWORD_WORDS = 3
_KEYWORD_CHARS = 40


def verdicts(prompt: str) -> dict[str, Any]:
    """The strongest sentence, and those that a rewrite helps most."""
    lines = numbered(block(prompt, "answer"))
    sentences = _sentences(lines)
    evidence, squeezed = _evidence(sentences), squeeze("".join(lines.values()))
    claims = [number for number in sentences if number not in evidence]
    against = _conflicts(sentences | numbered(block(prompt, "other")))
    rewrites = {number: _SOLO.sub("", sentences[number]) for number in against if number in sentences}
    disputed, deeds = list(rewrites), [sentences[number] for number in evidence]
    for number in claims:
        if len(rewrites) < MOST_ITEMS and number not in rewrites:
            rewrite = _rewrite(sentences[number], deeds, sentences.get(number - 1, ""))
            if not rewrite_fault(rewrite, sentences[number], squeezed):
                rewrites[number] = rewrite
    chosen = list(dict.fromkeys([*disputed, *evidence[:1], *rewrites, *evidence, *claims]))[:MOST_ITEMS]
    items = [
        {
            "sentence": number,
            "reason": _CONFLICT if number in against else _reason(sentences[number]),
            "status": "fabricated" if number in against else "proven" if number in evidence else "mentioned",
            "against": against.get(number),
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
    against, written = _conflicts(sentences), "\n".join(sentences.values())
    evidence = [number for number in _evidence(sentences) if number not in (*against, *against.values())]
    words = stems(written)
    gaps = [number for number, line in demands.items() if share(stems(line), words) < _COVERED_SHARE]
    claims = [number for number in sentences if number not in evidence]
    weaknesses = [
        {"quote": number, "title": "공고의 이 항목과 이어지는 경험이 보이지 않습니다."} for number in gaps[:2]
    ]
    weaknesses += [{"quote": number, "title": _CONFLICT} for number in against] or [
        {"quote": number, "title": _reason(sentences[number])} for number in claims[:1]
    ]
    advice = "공고에만 있는 항목의 경험부터 채워 보세요." if gaps else "주장만 있는 문장에 행동과 결과를 이어 보세요."
    return {
        "conflicts": [list(pair) for pair in against.items()],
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


def _conflicts(sentences: Lines) -> dict[int, int]:
    """The first sentence that claims a project alone, with one that gives it to a team."""
    for number, line in sentences.items():
        if _SOLO.search(line) and not _TEAM.search(line):
            names = set(_PROJECT.findall(line))
            for other, told in sentences.items():
                if _TEAM.search(told) and not _SOLO.search(told) and names.intersection(_PROJECT.findall(told)):
                    return {number: other}
    return {}


@lru_cache(maxsize=4096)
def _strength(sentence: str) -> int:
    if _PLAN.search(sentence) or not _DEED.fullmatch(sentence):
        return 0
    return 2 * bool(_FIGURE.search(sentence)) + bool(_OUTCOME.search(sentence) and not _FEELING.search(sentence))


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
    if _FEELING.search(sentence):
        return "스스로 내린 평가여서, 이를 보여 줄 행동과 결과가 함께 있어야 합니다."
    return "무엇을 해서 어떤 결과를 냈는지가 문장에 보이지 않습니다."


def _rewrite(sentence: str, evidence: list[str], previous: str) -> str:
    """Leads into the claim with the deed that it refers back to, or else the closest one, so that no fact is new."""
    claim, words = PLACEHOLDER.sub("", _OPENING.sub("", sentence)).strip(), stems(sentence)
    claim = without_own_advice_words(claim, sentence)
    plan, back = bool(_PLAN.search(sentence)), _REFERS_BACK.match(sentence)
    joint = "던 경험을 바탕으로, " if plan else "고, " if _DEED.fullmatch(sentence) else "을 만큼 "
    leads = [(previous, f"고, {back[0]}")] if back else []
    leads += [(other, joint) for other in sorted(evidence, key=lambda other: -len(stems(other) & words))]
    for other, joint in leads:
        deed = _DEED.fullmatch(_OPENING.sub("", other))
        if deed and not PLACEHOLDER.search(other):
            rewrite = f"{deed[1]}{joint}{claim}"
            if not rewrite_fault(rewrite, sentence, ""):
                return rewrite
    if sentence.isascii():
        return f"In practice: {claim}"
    return f"지금까지의 경험을 바탕으로, {claim}" if plan else f"실제로 {claim}"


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
