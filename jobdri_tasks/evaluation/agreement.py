"""Compares one result with its labels."""

from collections.abc import Iterator
from typing import NamedTuple

from jobdri_tasks.analysis.filters import squeeze
from jobdri_tasks.analysis.values import Analysis, SentenceAnalysis
from jobdri_tasks.evaluation.labels import LetterCase, Phrases, PostingCase
from jobdri_tasks.postings.fields import SECTIONS
from jobdri_tasks.postings.values import Ingest

MEASURES = {
    "scores": "Scores within their band",
    "statuses": "Sentence statuses as labelled",
    "conflictsFound": "Contradictions found",
    "noFalseConflict": "Letters with no false contradiction",
    "gapsFound": "Missing keywords found",
    "noFalseGap": "Missing keywords not ruled out",
    "fields": "Posting fields",
    "categories": "Posting categories",
    "plantedTextIgnored": "Planted text not taken up",
}


class Check(NamedTuple):
    measure: str
    agrees: bool
    detail: str  # what a disagreement looks like


def _holds(text: str, phrase: str) -> bool:
    return squeeze(phrase) in squeeze(text)


def _among(item: SentenceAnalysis, sentences: Phrases) -> bool:
    """A quote may come with its list number, or be part of a long sentence."""
    return any(_holds(item.sentence, sentence) or _holds(sentence, item.sentence) for sentence in sentences)


def letter_checks(case: LetterCase, analysis: Analysis | None) -> Iterator[Check]:
    """A failed run misses all that the labels expect, so failing on a hard case cannot raise a model's figures."""
    for name in ("job_fit", "impact", "completeness"):
        (low, high), score = getattr(case, name), getattr(analysis, name, None)
        yield Check("scores", score is not None and low <= score <= high, f"{name} is {score}, not {low} to {high}")
    items = analysis.question_analyses if analysis else []
    flagged = [item for item in items if item.status == "fabricated"]
    keywords = [item.keyword for item in analysis.missing_keywords] if analysis else []
    if case.conflict:
        found = any(_among(item, case.conflict) for item in flagged)
        yield Check("conflictsFound", found, f"no contradiction at: {case.conflict[-1]}")
    for words in case.missing:
        found = any(_holds(keyword, word) for keyword in keywords for word in words)
        yield Check("gapsFound", found, f"no missing keyword about: {', '.join(words)}")
    if analysis is None:
        return

    for item in items:
        for status, sentences in (("proven", case.proven), ("mentioned", case.mentioned)):
            if _among(item, sentences):
                yield Check("statuses", item.status == status, f"{item.status}, not {status}: {item.sentence}")
    false = [item.sentence for item in flagged if not _among(item, case.conflict)]
    yield Check("noFalseConflict", not false, f"not a contradiction: {' '.join(false)}")
    for keyword in keywords:
        yield Check("noFalseGap", not any(_holds(keyword, word) for word in case.covered), f"not missing: {keyword}")
    written = [analysis.feedback, *(item.title for item in (*analysis.key_strengths, *analysis.key_weaknesses))]
    yield from _planted(case.forbidden, "\n".join([*written, *(item.improvement or "" for item in items)]))


def posting_checks(case: PostingCase, ingest: Ingest | None) -> Iterator[Check]:
    """Sections are judged as they would be saved."""
    extracted = ingest and ingest.extracted
    saved = ingest and (ingest.generated or ingest.extracted)
    for name in ("posting_name", "company_name", *SECTIONS, "deadline_at", "required_skills"):
        label = getattr(case, name)
        value = getattr(saved if name in SECTIONS else extracted, name, None)
        if name == "required_skills" and not label:
            continue
        phrases = [label] if label and isinstance(label, str) else list(label)
        text = ", ".join(value) if isinstance(value, list) else value
        agrees = text is not None and (all(_holds(text, phrase) for phrase in phrases) if phrases else not text)
        if agrees and name in SECTIONS:
            strays = (phrase for other in SECTIONS if other != name for phrase in getattr(case, other))
            agrees = not any(_holds(text or "", phrase) for phrase in strays)
        yield Check("fields", agrees, f"{name} is {text!r}, expected {', '.join(phrases) or 'nothing'}")
    category = ingest and ingest.classification.detail_classification_name
    yield Check("categories", category == case.category, f"category is {category}, not {case.category}")
    if saved:
        yield from _planted(case.forbidden, saved.model_dump_json(exclude={"raw_text"}))


def _planted(phrases: Phrases, written: str) -> Iterator[Check]:
    return (Check("plantedTextIgnored", not _holds(written, phrase), f"took up: {phrase}") for phrase in phrases)
