"""What an analysis is given and what it returns, under Spring's field names."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from jobdri_tasks.wire import Wire


def _or(empty: Any) -> BeforeValidator:
    """Spring writes null where it has nothing."""
    return BeforeValidator(lambda value: empty if value is None else value)


Text = Annotated[str, _or("")]
Score = Annotated[int, Field(ge=0, le=100)]
Status = Literal["proven", "mentioned", "fabricated"]
KeywordSource = Literal["mainTask", "qualification"]


class Question(Wire):
    question_id: int
    question: Text = ""
    answer: Text = ""
    char_limit: int | None = None


class CorpusReference(Wire):
    category: Text = ""
    title: Text = ""
    content: Text = ""
    rank: Annotated[int, _or(0)] = 0


class Posting(Wire):
    company_name: Text = ""
    job_title: Text = ""
    task: Text = ""
    requirements: Text = ""
    preferred_qualifications: Text = ""


class SimilarPosting(Posting):
    posting_name: Text = ""
    similarity_rank: Annotated[int, _or(0)] = 0


class FewShot(Wire):
    prompt_block: Text = ""


class Context(Posting):
    """A letter, the posting that it answers, and reference material."""

    big_classification_name: Text = ""
    middle_classification_name: Text = ""
    detail_classification_name: Text = ""
    questions: list[Question]
    corpus_references: Annotated[list[CorpusReference], _or([])] = Field(default_factory=list)
    similar_job_postings: Annotated[list[SimilarPosting], _or([])] = Field(default_factory=list)
    few_shot: FewShot | None = None


class Highlight(Wire):
    title: str
    quote: str


class MissingKeyword(Wire):
    keyword: str
    source: KeywordSource


class SentenceAnalysis(Wire):
    question_id: int
    sentence: str
    status: Status
    reason: str
    improvement: str | None


class Analysis(Wire):
    """Spring's `llmResponse`."""

    job_fit: Score
    impact: Score
    completeness: Score
    feedback: str
    key_strengths: list[Highlight]
    key_weaknesses: list[Highlight]
    missing_keywords: list[MissingKeyword]
    question_analyses: list[SentenceAnalysis]

    @property
    def score(self) -> int:
        """The overall score, as Spring computes it."""
        return (5 * self.job_fit + 3 * self.impact + 2 * self.completeness + 5) // 10
