"""Sorts the lines of a typed posting into duties, requirements, preferences and the rest, by its own headings."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

Kind = Literal["task", "requirements", "preferred", "other"]

# A space stands for any spacing. Longer names come before the names that they start with.
_NAMES: dict[Kind, str] = {
    "task": "(?:주요|담당|수행|상세|담당할|하실) (?:업무|직무)(?: 내용)?"
    "|(?:업무|직무|근무) (?:내용|소개|상세|설명)|주요 역할"
    "|하(?:는|실|게 될) 일|역할 및 책임|이런 (?:일|업무)[을를][가-힣 ]{1,16}|(?:합류하면 )?함께 ?할 업무[가-힣]{0,3}"
    "|(?:key |main |job )?(?:responsibilities|duties)|what you(?:'ll|’ll| will) do",
    "requirements": "(?:(?:필수|지원|응시) )?자격 (?:요건|조건|사항)|(?:지원|응시|필수) (?:자격|요건|조건)"
    "|(?:필수|필요|요구) (?:역량|사항)"
    "|이런 분[을과][가-힣 ]{1,16}|(?:minimum |basic |required )?(?:qualifications|requirements)|must[- ]haves?"
    "|who you are|what we(?:'re|’re| are) looking for",
    "preferred": "우대 (?:사항|조건|요건|자격|역량)|이런 (?:분|경험)[가-힣 ]{0,10}면[가-힣 ]{1,12}"
    "|preferred(?: qualifications| skills)?|nice[- ]to[- ]haves?|bonus points",
    "other": "복리 후생|복지(?: 및 혜택| 혜택| 제도)?|혜택(?: 및 복지)?"
    "|근무 (?:조건|환경|지역|장소|시간|형태|지)|고용 형태|급여(?: 조건)?|연봉"
    "|(?:채용|전형) (?:절차|과정|방법|일정)|합류 여정"
    "|(?:접수|모집|지원) (?:기간|방법|마감|인원|분야|부문|직무)(?: 및 방법)?|마감(?:일| 기한)?"
    "|제출 서류|(?:회사|기업|기관|팀|조직) 소개|(?:회사|기업|기관)명|포지션|(?:유의|참고|기타) 사항|문의(?:처| 사항)?"
    "|benefits|perks|about (?:us|the team|the company)"
    "|how to apply|hiring process|compensation|salary|location|deadline",
}
# Ordinary words too, so they count only at the start of a line.
_SHORT_NAMES: dict[Kind, str] = {
    "task": "업무|역할",
    "requirements": "자격|필수",
    "preferred": "우대",
    "other": "기타|회사|직무",
}


def _groups(*tables: dict[Kind, str]) -> str:
    names = {kind: "|".join(table[kind] for table in tables) for kind in _NAMES}
    return "|".join(f"(?P<{kind}>{re.sub(r' (?![]])', ' ?', name)})" for kind, name in names.items())


_ANY_NAME = re.sub(r"\?P<\w+>", "?:", _groups(_NAMES))
_LEAD = r"(?:[^\w\[<【(]{0,8}+(?:\(?\d{1,2}[.)] ?|[가나다라마바][.)] ?|[①-⑳] ?)?(?:\*\*)?[\[<【(]? ?)"
_HEADING = re.compile(
    rf"(?P<lead>{_LEAD})(?:{_groups(_NAMES, _SHORT_NAMES)})(?: ?\([^()]{{1,30}}\))?"
    r"(?:\W*$|(?:\*\*)? ?(?:[\]>】)](?:\*\*)? ?[:：]?|[:：|](?:\*\*)?)(?P<text>.*)|\*\* (?P<bold>.*))",
    re.IGNORECASE,
)
_INLINE = re.compile(
    rf"[\[<【] ?(?:{_ANY_NAME}) ?[\]>】]|(?:[■□▶◆●] ?|(?<![^ ]))(?:{_ANY_NAME}) ?[:：]",
    re.IGNORECASE,
)
_DECORATED = re.compile(rf"(?P<lead>{_LEAD}).{{1,24}}")
_BULLET = re.compile(r"[-*•·∙]\s*")
_ONLY_PREFERRED = re.compile(r"(?!.*필수)(?:\W*[(\[]우대[)\]].*|[^,(]*(?: 우대(?:합니다|함)?|[(\[]우대[)\]])\.?)")


@dataclass
class Sections:
    task: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    preferred: list[str] = field(default_factory=list)
    other: list[str] = field(default_factory=list)


def sections_of(text: str) -> Sections:
    """Every line lands in one section. Only the headings of the first three are left out."""
    sections = Sections()
    kind: Kind = "other"
    lead, items = "", list[str]()
    for line in _lines(text):
        found = _HEADING.fullmatch(line)
        named: Kind | None = next((name for name in _NAMES if found and found[name]), None)
        # "- 복리후생" among a recruiter's duties is an item, unless headings are bullets too.
        content = line
        if found and named and (not _BULLET.fullmatch(found["lead"]) or kind == "other" or _rank(line) == lead):
            kind, lead, items = named, _rank(line), []
            if kind != "other":
                content = (found["text"] or found["bold"] or "").strip()
        elif items and _is_peer(line, lead, items[0]):
            kind = "other"
        if any(char.isalnum() for char in content):
            items.append(content)
            preferred = kind == "requirements" and _ONLY_PREFERRED.fullmatch(content)
            getattr(sections, "preferred" if preferred else kind).append(content)
    return sections


def _lines(text: str) -> list[str]:
    """The lines, cut again wherever a heading stands in the middle of one."""
    cut = []
    for line in map(str.strip, text.split("\n")):
        lead = re.match(_LEAD, line)
        own = _HEADING.fullmatch(line)
        listed = _BULLET.match(line) and not line.startswith("**") and not own
        starts = [] if listed else [found.start() for found in _INLINE.finditer(line)]
        bounds = [0, *(start for start in starts if lead and start > lead.end()), len(line)]
        cut += [line[start:end].strip() for start, end in pairwise(bounds)]
    return cut


def _rank(line: str) -> str:
    """How a short line is decorated, such as "##", "[" or "0."."""
    found = _DECORATED.match(line)
    return re.sub(r"\d+|[①-⑳]", "0", found["lead"].strip()) if found else ""


def _is_peer(line: str, lead: str, first_item: str) -> bool:
    """Whether this is a heading of unknown name: short, and decorated like the last heading but unlike its items."""
    return bool(lead and _DECORATED.fullmatch(line)) and _rank(line) == lead != _rank(first_item)
