"""What Spring's strictest build demands of a posting's fields, met without making anything up."""

import re
from typing import Any

from jobdri_tasks.postings.values import PostingText
from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.length import units

SECTIONS = {"task": "주요 업무", "requirements": "자격 요건", "preferred_qualifications": "우대 사항"}
_NOT_STATED = "공고에 기재되지 않음"
MIN_CONFIDENCE = 0.3

# Spring counts lengths in UTF-16 units.
MAX_NAME_UNITS = 255
_MIN_NAME_UNITS = 2
_MIN_SECTION_UNITS = 5
_NO_NAME = re.compile(r"string\d*|null|n/?a|none|unknown|-|없음|해당 ?없음|미정|미지정|미분류(?: 회사)?", re.IGNORECASE)


def one_line(text: str, max_units: int = MAX_NAME_UNITS) -> str:
    """The cleaned text on one line. If it is too long it is cut, between words where it has any."""
    line = " ".join(clean(text).split())
    if units(line) <= max_units:
        return line
    cut = line.encode("utf-16-le")[: max_units * 2].decode("utf-16-le", "ignore")
    return cut.rpartition(" ")[0] if " " in cut[len(cut) // 2 :] else cut


def usable_name(text: str) -> str:
    """The name as it can be saved, or "" if Spring would take it for no name."""
    name = one_line(text)
    return name if units(name) >= _MIN_NAME_UNITS and not _NO_NAME.fullmatch(name) else ""


def items_of(posting: PostingText, section: str) -> list[str]:
    """A section holds one item a line."""
    return [line for line in clean(getattr(posting, section)).split("\n") if line.strip()]


def padded(part: dict[str, Any]) -> dict[str, Any]:
    """For the builds that demand a least length of duties and requirements: a short text is labelled, none says so."""
    short = {name: part.get(name) or "" for name in ("task", "requirements")}
    return part | {
        name: f"{SECTIONS[name]}: {text}" if text else _NOT_STATED
        for name, text in short.items()
        if units(text) < _MIN_SECTION_UNITS
    }
