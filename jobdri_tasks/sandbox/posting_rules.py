"""The stand-in's reading of a posting: by its labels and headings, and without headings by a line's wording."""

import re
from bisect import bisect
from collections.abc import Iterable
from typing import Any

from jobdri_tasks.postings.deadline import dates_in
from jobdri_tasks.postings.layout import Layout
from jobdri_tasks.postings.marks import COMPANY, ROLE, unbulleted
from jobdri_tasks.sandbox.reading import LABEL, Lines, block, numbered, share, stems

_SECTIONS = {"task": "task", "requirements": "requirements", "preferredQualifications": "preferred_qualifications"}
_WORDING = {
    "preferredQualifications": re.compile(r"우대|더 ?좋|a plus", re.IGNORECASE),
    "requirements": re.compile(r"경험|경력|가능[자한]|보유|능력|필수|필요|소지|\S 분\b|experience", re.IGNORECASE),
    "task": re.compile(r"담당|업무|운영|관리|설계|기획|개발(?!자)|제작|분석|맡|you will", re.IGNORECASE),
}
_NAME = r"[\w&]{2,30}"
_LEGAL_FORM = r"(?:\(주\)|㈜|주식회사 ?)"
_HIRING = re.compile(r"채용|모집|구인|공고|찾습니다|모십니다|구합니다|hiring", re.IGNORECASE)
_JOB = (
    r"(?:개발자|엔지니어|디자이너|마케터|매니저|기획자|분석가|담당자|관리자|연구원|간호사|상담사|강사|교사|사원|MD|PM"
    r"|Engineer|Developer|Designer|Manager|Analyst)"
)
# In order of trust.
_COMPANIES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        COMPANY.pattern,
        rf"({_LEGAL_FORM} ?{_NAME}?)(?:에서는?|은|는|와|과)?(?!\w)",
        rf"(?<!\w)({_NAME} ?{_LEGAL_FORM})",
        r"\A[#* ]*[【\[]([^\n】\]]{2,30})[】\]]",
        rf"\A\W*(?!\d)({_NAME}?)(?:에서는?|은|는|와|과)?[ ,].*(?:{_HIRING.pattern})",
        rf"(?<!\w)({_NAME})(?:에서는?|와 함께|과 함께) .*(?:{_HIRING.pattern})",
    )
]
_ROLES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        ROLE.pattern,
        rf"(?<!\w)((?:\w{{1,12}}(?<![서은는할을를의]) )?\w{{0,12}}{_JOB})",
        r"^\W*(\w.{1,30}?) (?:신입 |경력 )?(?:채용|모집)$",
    )
]
_CLOSING = re.compile(r"마감|까지|접수|기간|deadline", re.IGNORECASE)
_TOOL = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z0-9]+(?:\.js|\+\+|#)?")
_TITLE_CHARS = 80
_QUOTE_CHARS = 50


def from_lines(prompt: str) -> dict[str, Any]:
    return _extracted(numbered(_as_typed(prompt)))


def from_images(prompt: str) -> dict[str, Any]:
    """Rules cannot see an image. They read the text that came with it, and say so where that is not enough."""
    lines = dict(enumerate(_as_typed(block(prompt, "posting")).splitlines()))
    found = _extracted(lines)
    found |= {section: [unbulleted(lines[number]) for number in found[section]] for section in _SECTIONS}
    unseen = {
        "companyName": "대역 모델 예시",
        "jobTitle": "이미지 공고",
        "task": ["대역 모델은 이미지를 읽지 못합니다"],
    }
    return found | {name: found[name] or value for name, value in unseen.items()} | {"confidence": 0.7}


def choice(prompt: str) -> dict[str, Any]:
    """The candidate whose name the role, then the posting, repeats most. The search's order settles a tie."""
    posting = block(prompt, "posting")
    role, words = stems(_field(posting, "직무")), stems(posting)
    names = dict(re.findall(r"^(-?\d+): .* > (.*)", block(prompt, "candidates"), re.MULTILINE))
    likeness = {key: 2 * share(stems(name), role) + share(stems(name), words) for key, name in names.items()}
    best = max(likeness, key=likeness.__getitem__)
    named = likeness[best] >= 1
    return {
        "reason": "공고의 직무명과 표현이 가장 많이 겹칩니다." if named else "검색 결과에서 가장 가까운 직무입니다.",
        "detailClassificationId": int(best),
        "confidence": 0.9 if named else 0.7 if _listed(posting, "") else 0.4,
    }


def tidied(prompt: str) -> dict[str, Any]:
    return {"lines": _listed(prompt, "")}


def summary(prompt: str) -> dict[str, Any]:
    parts = [LABEL, f"{_field(prompt, '회사')}의 {_field(prompt, '직무')} 채용 공고입니다."]
    for label in ("주요 업무", "자격 요건"):
        # A line in brackets may hold a masked detail.
        plain = [
            item for item in _listed(prompt, label) if len(item) <= _QUOTE_CHARS and not re.search(r"[\[〔]", item)
        ]
        parts += [f"{label}: {item.rstrip('.')}." for item in plain[:1]]
    return {"summary": " ".join(parts)}


def _as_typed(prompt: str) -> str:
    """With the signs that the prompt shows otherwise."""
    return prompt.translate(str.maketrans("〔〕‹›", "[]<>")).replace("‘#", "#")


def _extracted(lines: Lines) -> dict[str, Any]:
    text = "\n".join(lines.values())
    sections = _by_heading(text, list(lines))
    company = _first(_COMPANIES, text)
    first = next(iter(lines.values()), "")
    is_title = (
        len(first) <= _TITLE_CHARS and not first.endswith(".") and (_HIRING.search(first) or re.search(_JOB, first))
    )
    if not any(sections.values()):
        sections = _by_wording({number: line for number, line in lines.items() if not _HIRING.search(line)})
    items = "\n".join(lines[number] for numbers in sections.values() for number in numbers)
    role = _first(_ROLES, text.replace(company, "\n") if company else text)
    return {
        "companyName": company,
        "postingName": first if is_title and ":" not in first else "",
        "jobTitle": role,
        **sections,
        "requiredSkills": list(dict.fromkeys(_TOOL.findall(items))) if not items.isascii() else [],
        "deadlineAt": _deadline(lines.values()),
        "confidence": 0.9 if items else 0.6 if role else 0.2,
    }


def _by_heading(text: str, numbers: list[int]) -> dict[str, list[int]]:
    """`numbers` has the prompt's number for each line of the text, which the layout may cut further."""
    layout, breaks = Layout(text), [found.start() for found in re.finditer("\n", text)]
    given, sections = [numbers[bisect(breaks, line.start)] for line in layout.lines], layout.sections()
    return {name: sorted({given[number - 1] for number in sections[kind]}) for name, kind in _SECTIONS.items()}


def _by_wording(lines: Lines) -> dict[str, list[int]]:
    kinds = {
        number: next((kind for kind, words in _WORDING.items() if words.search(line)), None)
        for number, line in lines.items()
    }
    return {section: [number for number, kind in kinds.items() if kind == section] for section in _SECTIONS}


def _deadline(lines: Iterable[str]) -> str:
    dates = [date for line in lines if _CLOSING.search(line) for date in dates_in(line) if date.year]
    return next((f"{last.year}-{last.month:02}-{last.day:02}T{last.at}" for last in dates[-1:]), "")


def _first(patterns: list[re.Pattern[str]], text: str) -> str:
    return next((found[1].strip() for pattern in patterns if (found := pattern.search(text))), "")


def _field(prompt: str, label: str) -> str:
    return _first([re.compile(f"^{label}: (.*)", re.MULTILINE)], prompt)


def _listed(prompt: str, label: str) -> list[str]:
    """The items under the first label that ends so."""
    found = re.search(f"{label}:\n((?:- .*\n?)+)", prompt)
    return [line[2:] for line in found[1].split("\n") if line] if found else []
