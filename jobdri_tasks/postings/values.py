"""What the posting steps pass on, under Spring's field names."""

from pydantic import Field

from jobdri_tasks.wire import Wire

MAX_TEXT_CHARS = 30_000
MAX_IMAGES = 2


class PostingText(Wire):
    posting_name: str
    company_name: str
    job_title: str
    task: str
    requirements: str
    preferred_qualifications: str


class Extracted(PostingText):
    raw_text: str
    confidence: float
    required_skills: list[str] = Field(default_factory=list)
    deadline_at: str = ""


class Category(Wire):
    detail_classification_id: int
    detail_classification_name: str
    middle_classification_name: str
    big_classification_name: str


class Candidate(Category):
    score: float


class Classification(Category):
    reason: str
    confidence: float


class Generated(PostingText):
    summary: str


class Ingest(Wire):
    """A finished ingest. `generated` is None when the classification's confidence is below the threshold."""

    extracted: Extracted
    candidates: list[Candidate]
    classification: Classification
    generated: Generated | None = None
