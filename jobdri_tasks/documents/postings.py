"""A posting file to judge a letter against: JSON, or text that is sorted into sections."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobdri_tasks.documents.sections import Sections, sections_of
from jobdri_tasks.documents.source import DocumentError, checked, is_json, naming, parse_json, text_of, typed

if TYPE_CHECKING:
    from jobdri_tasks.analysis.values import Context, Posting
    from jobdri_tasks.postings.values import Extracted

MAX_POSTING_CHARS = 10_000
MIN_POSTING_CHARS = 10
_MAX_NAME_CHARS = 60

# A context has no field for the rest of a posting. Under the preferences the model reads it, and it can never become
# a missing keyword.
OTHER_HEADING = "[그 밖의 공고 내용: 우대 사항이 아닌 참고 정보]"

_COMPANY = re.compile(r"^\W*(?:회사명?|기업명|기관명|company)\W*[:：]\W*?([\w(].*)", re.IGNORECASE | re.MULTILINE)
_JOB = re.compile(
    r"^\W*(?:직무명?|모집 ?(?:분야|부문|직무)|포지션|position)\W*[:：]\W*(.+)", re.IGNORECASE | re.MULTILINE
)
_TITLE = re.compile(r"[#* ]*(?:\[(?P<company>[^\]]+)\])?(?P<title>[^:：]*[^:：.*])\**")
_TEXT_FIELDS = ("task", "requirements", "preferredQualifications", "preferred_qualifications")


@dataclass(frozen=True)
class PostingFile:
    posting: "Posting"
    unsorted_text: str = ""  # the whole text, when its headings do not show both duties and requirements


def read_posting(path: Path) -> PostingFile:
    with naming(path):
        text = text_of(path)
        if is_json(path, text):
            return PostingFile(_from_json(parse_json(text)))
        text = within_limits(typed(text))
    sections = sections_of(text)
    complete = sections.task and sections.requirements
    return PostingFile(_posting(sections, *_names(sections)), "" if complete else text)


def within_limits(text: str) -> str:
    if len(text) > MAX_POSTING_CHARS:
        raise DocumentError(f"the posting has {len(text):,} characters, and the limit is {MAX_POSTING_CHARS:,}")
    if len("".join(text.split())) < MIN_POSTING_CHARS:
        raise DocumentError(f"a posting needs at least {MIN_POSTING_CHARS} characters")
    return text


def from_extraction(extracted: "Extracted") -> "Posting":
    """The sections that the model found, and whatever else the text said."""
    sections = Sections(
        *(text.splitlines() for text in (extracted.task, extracted.requirements, extracted.preferred_qualifications))
    )
    taken = [line.lstrip("-•· ") for line in (*sections.task, *sections.requirements, *sections.preferred)]
    rest = extracted.raw_text
    for line in sorted(filter(None, taken), key=len, reverse=True):
        # Whole lines and sentences only: cutting a word out of another sentence would change what that one says.
        rest = re.sub(rf"(?m)(?:^[^\w\n]*|(?<=[.:] )){re.escape(line)}(?:[^\w\n]*$|(?<=\.) )", "", rest, count=1)
    sections.other = [line.strip() for line in rest.splitlines() if any(char.isalnum() for char in line)]
    return _posting(sections, extracted.company_name, extracted.job_title)


def against(letter: "Context", posting: "Posting") -> "Context":
    """The letter's answers with this posting. Categories and references that came with another one do not apply."""
    return type(letter)(questions=letter.questions, **posting.model_dump(by_alias=False))


def _names(sections: Sections) -> tuple[str, str]:
    """The company and the job, from labelled lines or else from a title such as "[가람페이] 백엔드 개발자"."""
    other = "\n".join(sections.other)
    first = other.partition("\n")[0]
    title = _TITLE.fullmatch(first) if len(first) <= _MAX_NAME_CHARS else None
    company, job = _COMPANY.search(other), _JOB.search(other)
    return (
        (company[1] if company else (title and title["company"]) or "").strip(),
        (job[1] if job else (title and title["title"]) or "").strip(),
    )


def _posting(sections: Sections, company: str, job: str) -> "Posting":
    from jobdri_tasks.analysis.values import Posting

    rest = [OTHER_HEADING, *sections.other] if sections.other else []
    return Posting(
        company_name=company,
        job_title=job,
        task="\n".join(sections.task),
        requirements="\n".join(sections.requirements),
        preferred_qualifications="\n".join(sections.preferred + rest),
    )


def _from_json(data: Any) -> "Posting":
    from jobdri_tasks.analysis.values import Posting
    from jobdri_tasks.postings.values import Extracted

    if isinstance(data, dict) and "extracted" in data:
        posting = from_extraction(checked(Extracted, data["extracted"]))
    else:
        for name in _TEXT_FIELDS if isinstance(data, dict) else ():
            if isinstance(data.get(name), list) and all(isinstance(item, str) for item in data[name]):
                data[name] = "\n".join(data[name])
        posting = checked(Posting, data)
    if not (posting.task.strip() or posting.requirements.strip()):
        raise DocumentError('the posting has neither "task" nor "requirements"')
    return posting
