"""Lays out the extracted posting for saving, and adds a summary. The parts are written side by side."""

import re
from collections import Counter

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Checked, Model
from jobdri_tasks.postings import prompts
from jobdri_tasks.postings.fields import MIN_CONFIDENCE, SECTIONS, items_of, one_line, section_text, usable_name
from jobdri_tasks.postings.values import Classification, Extracted, Generated
from jobdri_tasks.postings.wording import meaning, unmasked
from jobdri_tasks.text.facts import invented
from jobdri_tasks.text.privacy import has_placeholder, mask

# A reply takes time by its length, so a long section is written in several parts at once.
_PART_CHARS = 600
_MAX_PARTS = 6
_MAX_SUMMARY_UNITS = 500
# Terms of employment that a summary could make up without a figure. A row's words stand for one another.
_TERMS = [
    re.compile(row, re.IGNORECASE)
    for row in (
        "연봉|급여|월급|시급|보수(?!적)|salary|compensation",
        "성과급|상여|인센티브|스톡 ?옵션|bonus|stock",
        "마감|상시 ?(?:채용|모집)|deadline",
        "정규직|full.time",
        "계약직|contract",
        "인턴|intern",
        "재택|원격|remote",
        "신입|entry|junior",
        "학사|대졸|대학|4년제|bachelor",
        "석사|master",
        "박사|ph\\.?d",
        "자격증|면허|기사|licen[cs]e|certifi",
        "영어|토익|toeic|opic|english",
    )
]


def generate(extracted: Extracted, classification: Classification, model: Model) -> Checked[Generated]:
    """The posting to save. A part whose words the model changed, or failed to write, stays as it was extracted."""
    if extracted.confidence < MIN_CONFIDENCE:
        raise Failure(Code.INPUT_NO_POSTING)
    parts = [(section, part) for section in SECTIONS for part in _parts(items_of(extracted, section))]
    asked = prompts.summary(extracted, classification)
    summary_reply, *replies = model.ask(
        asked, *(prompts.tidied(extracted.company_name, SECTIONS[section], part) for section, part in parts)
    )
    repaired: Counter[str] = Counter()
    sections: dict[str, list[str]] = {section: [] for section in SECTIONS}
    for (section, part), reply in zip(parts, replies, strict=True):
        tidy = unmasked(reply.lines, "\n".join(part)) if reply else part
        if meaning(tidy) != meaning(part):
            repaired["posting_section"] += 1
            tidy = part
        sections[section] += tidy
    summary = one_line(summary_reply.summary, _MAX_SUMMARY_UNITS) if summary_reply else ""
    if summary_reply and not _is_faithful(summary, asked.text):
        repaired["posting_summary"] += 1
        summary = ""
    generated = Generated(
        # Spring refuses an empty title, and none is ever composed.
        posting_name=usable_name(extracted.posting_name) or extracted.job_title,
        company_name=extracted.company_name,
        job_title=extracted.job_title,
        **{section: section_text(section, items) for section, items in sections.items()},
        summary=summary or f"{extracted.company_name}의 채용 공고입니다. 모집 직무: {extracted.job_title}",
    )
    return Checked(generated, repaired)


def _parts(items: list[str]) -> list[list[str]]:
    limit = max(_PART_CHARS, sum(map(len, items)) / _MAX_PARTS)
    parts: list[list[str]] = []
    size = limit
    # Masked together, the two halves of a detail that wraps stay in one part, where it is found again.
    for item, masked in zip(items, mask("\n".join(items)).split("\n"), strict=False):
        if not parts or (size >= limit and item == masked):
            parts.append([])
            size = 0
        parts[-1].append(item)
        size += len(item)
    return parts


def _is_faithful(summary: str, source: str) -> bool:
    made_up = invented(summary, source) or any(term.search(summary) and not term.search(source) for term in _TERMS)
    return bool(summary) and not made_up and not has_placeholder(summary)
