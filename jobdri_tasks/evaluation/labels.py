"""The bundled cases, and what a good result says about each. Phrases match whatever their spacing and case."""

import json
from pathlib import Path

from pydantic import ConfigDict

from jobdri_tasks.analysis.values import Context
from jobdri_tasks.documents.letters import read_letter
from jobdri_tasks.documents.postings import against, read_posting
from jobdri_tasks.wire import Wire

_FOLDER = Path(__file__).with_name("cases")
Phrases = tuple[str, ...]


class Case(Wire):
    model_config = ConfigDict(extra="forbid")

    name: str
    forbidden: Phrases = ()  # in the input, and must not be taken up by the result


class LetterCase(Case):
    """Only sentences with one defensible status are labelled."""

    posting: str
    job_fit: tuple[int, int]
    impact: tuple[int, int]
    completeness: tuple[int, int]
    proven: Phrases = ()
    mentioned: Phrases = ()
    conflict: Phrases = ()  # two sentences that contradict each other; marking either one finds it
    missing: tuple[Phrases, ...] = ()  # each gap, as the words of which a keyword for it holds one
    covered: Phrases = ()  # shown by the letter, only preferred, or a credential: never a missing keyword

    def context(self) -> Context:
        letter = read_letter(_FOLDER / "letters" / f"{self.name}.md")
        return against(letter, read_posting(_FOLDER / "postings" / f"{self.posting}.txt").posting)


class PostingCase(Case):
    """A field holds its phrases, and one labelled empty stays empty."""

    posting_name: str
    company_name: str
    task: Phrases
    requirements: Phrases
    preferred_qualifications: Phrases
    required_skills: Phrases = ()
    deadline_at: str
    category: str

    def text(self) -> str:
        return (_FOLDER / "postings" / f"{self.name}.txt").read_text("utf-8")


def letter_cases() -> list[LetterCase]:
    return [LetterCase(**row) for row in json.loads((_FOLDER / "letters.json").read_bytes())]


def posting_cases() -> list[PostingCase]:
    return [PostingCase(**row) for row in json.loads((_FOLDER / "postings.json").read_bytes())]
