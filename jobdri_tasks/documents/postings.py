"""A posting file to judge a letter against: JSON, or text that is sorted into sections."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobdri_tasks.analysis.values import Context, Posting
from jobdri_tasks.documents.source import DocumentError, checked, is_json, naming, parse_json, text_of, typed
from jobdri_tasks.postings.fields import SECTIONS, items_of
from jobdri_tasks.postings.layout import Layout
from jobdri_tasks.postings.marks import COMPANY, ROLE
from jobdri_tasks.postings.values import MAX_TEXT_CHARS, Extracted

MIN_POSTING_CHARS = 10
_MAX_NAME_CHARS = 60

# A context has no field for the rest of a posting. Under the preferences the model reads it, and it can never become
# a missing keyword.
OTHER_HEADING = "[그 밖의 공고 내용: 우대 사항이 아닌 참고 정보]"

_TITLE = re.compile(r"[#* ]*(?:\[(?P<company>[^\]]+)\])?(?P<title>[^:：]*[^:：.*])\**")
_TEXT_FIELDS = ("task", "requirements", "preferredQualifications", "preferred_qualifications")

Sections = dict[str, list[str]]  # the lines of each of a posting's three sections, and of "other"


@dataclass(frozen=True)
class PostingFile:
    posting: Posting
    unsorted_text: str = ""  # the whole text, when its headings do not show both duties and requirements


def read_posting(path: Path) -> PostingFile:
    with naming(path):
        text = text_of(path)
        if is_json(path, text):
            return PostingFile(_from_json(parse_json(text)))
        text = within_limits(typed(text))
    sections = sections_of(text)
    complete = sections["task"] and sections["requirements"]
    return PostingFile(_posting(sections, *_names(sections["other"])), "" if complete else text)


def sections_of(text: str) -> Sections:
    layout = Layout(text)
    return {kind: layout.as_typed(numbers) for kind, numbers in layout.sections().items()}


def within_limits(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise DocumentError(f"the posting has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}")
    if len("".join(text.split())) < MIN_POSTING_CHARS:
        raise DocumentError(f"a posting needs at least {MIN_POSTING_CHARS} characters")
    return text


def from_extraction(extracted: Extracted) -> Posting:
    """The sections that the model found, and whatever else the text said."""
    sections = {section: items_of(extracted, section) for section in SECTIONS}
    taken = [line.lstrip("-•· ") for lines in sections.values() for line in lines]
    rest = extracted.raw_text
    for line in sorted(filter(None, taken), key=len, reverse=True):
        # Whole lines and sentences only: cutting a word out of another sentence would change what that one says.
        rest = re.sub(rf"(?m)(?:^[^\w\n]*|(?<=[.:] )){re.escape(line)}(?:[^\w\n]*$|(?<=\.) )", "", rest, count=1)
    sections["other"] = [line.strip() for line in rest.splitlines() if any(char.isalnum() for char in line)]
    return _posting(sections, extracted.company_name, extracted.job_title)


def against(letter: Context, posting: Posting) -> Context:
    """The letter's answers with this posting. Categories and references that came with another one do not apply."""
    return Context(questions=letter.questions, **posting.model_dump(by_alias=False))


def _names(lines: list[str]) -> tuple[str, str]:
    """The company and the job, from labelled lines or else from a title such as "[가람페이] 백엔드 개발자"."""
    other = "\n".join(lines)
    first = other.partition("\n")[0]
    title = _TITLE.fullmatch(first) if len(first) <= _MAX_NAME_CHARS else None
    company, job = COMPANY.search(other), ROLE.search(other)
    return (
        (company[1] if company else (title and title["company"]) or "").strip(),
        (job[1] if job else (title and title["title"]) or "").strip(),
    )


def _posting(sections: Sections, company: str, job: str) -> Posting:
    texts = {kind: "\n".join(lines) for kind, lines in sections.items()}
    if rest := texts.pop("other"):
        texts["preferred_qualifications"] = f"{texts['preferred_qualifications']}\n{OTHER_HEADING}\n{rest}".lstrip()
    return Posting(company_name=company, job_title=job, **texts)


def _from_json(data: Any) -> Posting:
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
