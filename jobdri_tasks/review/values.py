"""What a client may send, with its limits, and the content that a candidate and its task hold."""

import re
from datetime import date
from types import UnionType
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from jobdri_tasks.analysis.values import Status
from jobdri_tasks.postings.values import MAX_IMAGES, MAX_TEXT_CHARS, Classification, PostingText
from jobdri_tasks.report.render import characters
from jobdri_tasks.text.clean import clean
from jobdri_tasks.wire import Wire

MAX_NAME_CHARS = 500
MAX_NOTE_CHARS = 5_000
MAX_ANSWER_CHARS = 20_000
MAX_LETTER_CHARS = 100_000
MAX_QUESTIONS = 20
MAX_ITEMS = 100
MAX_LINK_HOURS = 720
_LINK_HOURS = 72.0
_DECOMPOSED_CHARS = 3  # the most that one syllable takes before it is composed
_IMAGE_URL = re.compile(r"https?://[^\s/?#]\S{0,8000}|data:image/(?:png|jpeg|webp);base64,[\w+/=]+", re.IGNORECASE)


def is_blank(text: str) -> bool:
    return not clean(text).strip()


def is_longer(text: str, limit_chars: int) -> bool:
    return len(text) > limit_chars and (len(text) > _DECOMPOSED_CHARS * limit_chars or characters(text) > limit_chars)


def _at_most(limit_chars: int) -> AfterValidator:
    def check(text: str) -> str:
        if is_longer(text, limit_chars):
            raise ValueError(f"must have at most {limit_chars:,} characters")
        return text

    return AfterValidator(check)


def _filled(text: str) -> str:
    if is_blank(text):
        raise ValueError("must not be blank")
    return text


def _image_url(url: str) -> str:
    if not _IMAGE_URL.fullmatch(url := url.strip()):
        raise ValueError("must be an http or https URL, or the data URL of a PNG, JPEG or WebP image")
    return url


def _null_is(default: object) -> BeforeValidator:
    """Many clients write null for a field that they have not set."""
    return BeforeValidator(lambda value: default if value is None else value)


def _not_a(kind: type | UnionType, wanted: str) -> BeforeValidator:
    """Pydantic would read `true` as 1, and a number as a date."""

    def check(value: object) -> object:
        if isinstance(value, kind):
            raise ValueError(f"must be {wanted}")
        return value

    return BeforeValidator(check)


_NULL_IS_EMPTY, _NULL_IS_NO_ITEMS = _null_is(""), _null_is([])
_NUMBER = _not_a(bool, "a number")
_FILLED = AfterValidator(_filled)
Name = Annotated[str, _NULL_IS_EMPTY, _at_most(MAX_NAME_CHARS)]
Note = Annotated[str, _NULL_IS_EMPTY, _at_most(MAX_NOTE_CHARS)]
Answer = Annotated[str, _NULL_IS_EMPTY, _at_most(MAX_ANSWER_CHARS)]
Section = Annotated[str, _NULL_IS_EMPTY, _at_most(MAX_TEXT_CHARS)]


class Value(Wire):
    """Built on import, so that no request pays for that and no two threads race to do it."""

    model_config = ConfigDict(defer_build=False)


class PostingInput(Value):
    company_name: Name = ""
    job_title: Name = ""
    task: Section = ""
    requirements: Section = ""
    preferred_qualifications: Section = ""


class QuestionInput(Value):
    question: Note = ""
    answer: Answer = ""
    char_limit: Annotated[int, Field(ge=1, le=MAX_ANSWER_CHARS), _NUMBER] | None = None


class AnalysisInput(Value):
    posting: PostingInput | None = None
    posting_id: str | None = Field(None, description="The `taskId` of a completed posting draft")
    questions: list[QuestionInput] = Field(min_length=1, max_length=MAX_QUESTIONS)

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if (self.posting is None) == (self.posting_id is None):
            raise ValueError("needs either posting or postingId")
        posting = list(vars(self.posting).values()) if self.posting else []
        if posting and all(map(is_blank, posting)):
            raise ValueError("posting must not be blank")
        if all(is_blank(asked.answer) for asked in self.questions):
            raise ValueError("needs at least one answered question")
        if is_longer("".join(posting + [asked.question + asked.answer for asked in self.questions]), MAX_LETTER_CHARS):
            raise ValueError(f"must have at most {MAX_LETTER_CHARS:,} characters in all")
        return self


class IngestInput(Value):
    raw_text: Section = ""
    image_urls: Annotated[list[Annotated[str, AfterValidator(_image_url)]], _NULL_IS_NO_ITEMS] = Field(
        default_factory=list, max_length=MAX_IMAGES
    )

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if is_blank(self.raw_text) and not self.image_urls:
            raise ValueError("needs rawText or imageUrls")
        return self


class AnalysisRequest(Value):
    type: Literal["ANALYSIS"]
    input: AnalysisInput


class IngestRequest(Value):
    type: Literal["JOB_POSTING_INGEST"]
    input: IngestInput


class Command(Value):
    expected_version: Annotated[int | None, _NUMBER] = Field(None, description="Refuses the command at any other")


class Decision(Value):
    candidate_id: str
    action: Literal["ACCEPT", "DISCARD"]


class Decisions(Command):
    decisions: list[Decision] = Field(min_length=1, max_length=MAX_QUESTIONS)

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        if len({decision.candidate_id for decision in self.decisions}) < len(self.decisions):
            raise ValueError("decisions must name each candidate once")
        return self


class Rejection(Command):
    reason: Note = ""


class LinkRequest(Command):
    expires_in_hours: Annotated[float, Field(gt=0, le=MAX_LINK_HOURS), _NUMBER, _null_is(_LINK_HOURS)] = _LINK_HOURS


class NewEvidence(Command):
    answer: Annotated[Answer, _FILLED] = Field(validation_alias=AliasChoices("answer", "revisedAnswer", "text"))


class Item(Value):
    """A note on one sentence of the answer."""

    sentence: str
    status: Status
    reason: str
    improvement: str | None = None


class ItemEdit(Item):
    sentence: Annotated[Answer, _FILLED]
    reason: Note
    improvement: Note | None = None


class Draft(PostingText, Value):
    summary: str = ""
    required_skills: list[str] = Field(default_factory=list)
    deadline_at: str = ""


class DraftEdit(PostingInput):
    """Only the fields that are sent change."""

    posting_name: Name = ""
    company_name: Annotated[Name, _FILLED] = ""
    job_title: Annotated[Name, _FILLED] = ""
    summary: Note = ""
    required_skills: Annotated[list[Name], _NULL_IS_NO_ITEMS] = Field(default_factory=list, max_length=MAX_ITEMS)
    deadline_at: Name = ""


class Edit(Command):
    """Only the fields that are sent change, and null empties one. All but `title` are core values."""

    title: Name = ""
    message: Note = ""
    due_date: Annotated[date | None, _not_a(int | float, "a date such as 2027-03-31")] = None
    items: Annotated[list[ItemEdit], _NULL_IS_NO_ITEMS] = Field(default_factory=list, max_length=MAX_ITEMS)
    posting: DraftEdit | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_fields_set - {"expected_version"}:
            raise ValueError("needs at least one of title, message, dueDate, items and posting")
        return self

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(mode="json", exclude_unset=True, exclude={"expected_version"})
        return given | ({"items": [item.wire() for item in self.items]} if "items" in given else {})


class Content(Value):
    """What the model proposed, and a reviewer may edit. A revision has the question's fields; a draft has `posting`."""

    title: str
    message: str = ""
    due_date: date | None = None
    items: list[Item] = Field(default_factory=list)
    question_id: int | None = None
    question: str | None = None
    answer: str | None = None
    char_limit: int | None = None
    applies_to: str | None = Field(None, description="The company and the job that the letter is for")
    posting: Draft | None = None
    classification: Classification | None = None
    rejection_reason: str | None = None
