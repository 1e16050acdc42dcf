"""Lays out the extracted posting for saving, and adds a summary. The parts are written side by side."""

from collections import Counter

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Checked, Model
from jobdri_tasks.postings import prompts
from jobdri_tasks.postings.fields import MIN_CONFIDENCE, SECTIONS, items_of, one_line, usable_name
from jobdri_tasks.postings.summary import faithful
from jobdri_tasks.postings.values import Classification, Extracted, Generated
from jobdri_tasks.postings.wording import meaning, unmasked
from jobdri_tasks.text.privacy import mask

# A reply takes time by its length, so a long section is written in several parts at once.
_PART_CHARS = 300
_MAX_PARTS = 10
_MAX_SUMMARY_UNITS = 500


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
    offered = one_line(summary_reply.summary, _MAX_SUMMARY_UNITS) if summary_reply else ""
    summary = faithful(offered, extracted, asked.text)
    if summary_reply and (not summary or meaning([summary]) != meaning([offered])):
        repaired["posting_summary"] += 1
    generated = Generated(
        # Spring refuses an empty title, and none is ever composed.
        posting_name=usable_name(extracted.posting_name) or extracted.job_title,
        company_name=extracted.company_name,
        job_title=extracted.job_title,
        **{section: "\n".join(items) for section, items in sections.items()},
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
