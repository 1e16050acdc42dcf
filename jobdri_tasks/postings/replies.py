"""The shapes of the model's replies. The instructions in `prompts` explain each field."""

from jobdri_tasks.wire import Wire


class Names(Wire):
    company_name: str
    posting_name: str
    job_title: str


class LinesReply(Names):
    """Extraction from text: each section is the numbers of its lines."""

    task: list[int]
    requirements: list[int]
    preferred_qualifications: list[int]
    required_skills: list[str]
    deadline_at: str
    confidence: float


class ImageReply(Names):
    """Extraction with images, which have no lines to number: each section is its items' words."""

    task: list[str]
    requirements: list[str]
    preferred_qualifications: list[str]
    required_skills: list[str]
    deadline_at: str
    confidence: float


class ChoiceReply(Wire):
    reason: str
    detail_classification_id: int
    confidence: float


class SectionReply(Wire):
    lines: list[str]


class SummaryReply(Wire):
    summary: str
