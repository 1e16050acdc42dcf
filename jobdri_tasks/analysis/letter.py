"""A posting and its answers, cut into the lines that the model points at."""

from dataclasses import dataclass
from typing import NamedTuple

from jobdri_tasks.analysis.values import Context, Question
from jobdri_tasks.text.prompting import numbered, shown
from jobdri_tasks.text.segments import is_heading, segment


class Line(NamedTuple):
    text: str  # exactly as in its source
    shown: str  # as the model sees it
    place: int  # the question's position in the letter, from 1; 0 for the posting
    judged: bool  # a sentence of an answer, and no heading


@dataclass(frozen=True)
class Answer:
    question: Question
    place: int
    shown_question: str
    lines: list[Line]


def _lines(text: str, place: int) -> list[Line]:
    if not (segments := segment(text)):
        return []
    rows = numbered(segments).split("\n")
    return [
        Line(part.text, row.partition("] ")[2], place, place > 0 and _is_sentence(part.text))
        for part, row in zip(segments, rows, strict=True)
    ]


def _is_sentence(text: str) -> bool:
    return text.endswith("다.") or (not is_heading(text) and any(letter.isalpha() for letter in text))


class Letter:
    """The posting's lines come first in every prompt, so they have the same numbers in all of them."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.sections = {
            "주요 업무": _lines(context.task, 0),
            "자격 요건": _lines(context.requirements, 0),
            "우대 사항": _lines(context.preferred_qualifications, 0),
        }
        self.posting = [line for lines in self.sections.values() for line in lines]
        self.answers = [
            Answer(question, place, shown(question.question), lines)
            for place, question in enumerate(context.questions, 1)
            if (lines := _lines(question.answer, place))
        ]
        self.lines = dict(enumerate([*self.posting, *(line for answer in self.answers for line in answer.lines)], 1))


def own_texts(context: Context) -> list[str]:
    """Everything that the applicant and the employer wrote."""
    posting = [context.task, context.requirements, context.preferred_qualifications]
    questions = [text for question in context.questions for text in (question.question, question.answer)]
    return [context.company_name, context.job_title, *posting, *questions]
