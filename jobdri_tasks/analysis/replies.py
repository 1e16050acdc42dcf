"""What the model answers. Each integer in an item is the `n` of a `[n] text` line of the prompt.

Evidence comes before the judgement that rests on it, since a model writes fields in order. Sizes of lists bind the
model only: a list of another size is read, and dealt with item by item.
"""

from typing import Annotated, Any

from pydantic import Field

from jobdri_tasks.analysis.values import Score, Status
from jobdri_tasks.wire import Wire


def _sized(most: int, least: int = 0) -> Any:
    return Field(json_schema_extra={"minItems": least, "maxItems": most} if least else {"maxItems": most})


class Point(Wire):
    quote: int
    title: str


class OverallReply(Wire):
    conflicts: Annotated[list[Annotated[list[int], _sized(2, least=2)]], _sized(3)] = Field(default_factory=list)
    keywords: Annotated[list[str], _sized(3)] = Field(default_factory=list)
    key_strengths: Annotated[list[Point], _sized(3)]
    key_weaknesses: Annotated[list[Point], _sized(3)]
    job_fit: Score
    impact: Score
    completeness: Score
    feedback: str


class Verdict(Wire):
    sentence: int
    reason: str
    status: Status
    against: int | None = None
    improvement: str | None = None


class AnswerReply(Wire):
    question_analyses: Annotated[list[Verdict], _sized(3, least=1)]
