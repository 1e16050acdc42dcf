"""Finds the questions of a typed letter.

The first question sets the style, and lines of that style or with certain evidence start the others. Everything else
belongs to an answer. Where a line could be either, reading stops with an error, since a wrong guess would have an
answer judged against the wrong question.
"""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from jobdri_tasks.documents.headings import Evidence, Line, read_line
from jobdri_tasks.documents.source import DocumentError

_MAX_TITLE_CHARS = 80
_TITLE = re.compile(r"자기\s*소개서|자소서|지원서|cover\s*letter", re.IGNORECASE)
_RULE = re.compile(r"\s*([-=*_─━])(?:\s*\1){2,}$")
_ANSWER_LABEL = re.compile(
    r"(?:\*\*)?(?:(?:A|답변?)\s*\d?\s*[.):：]|\[답변?\s*\d?\]|답변\s*\d?(?=\**$))(?:\*\*)?\s*", re.M
)
_REMEDY = 'Start each question with a label, as in "Q1. 지원 동기"'


@dataclass
class _Section:
    head: Line
    question: str
    limit: int | None
    body: list[Line] = field(default_factory=list)

    @property
    def written(self) -> bool:
        return any(map(_has_words, reversed(self.body)))


def questions_of(text: str) -> list[dict[str, Any]]:
    """Each question with its answer and limit, under Spring's field names."""
    lines = _read(text.split("\n"))
    first = _first_question(lines)
    sections = [_Section(first, first.text, first.limit)]
    for line in lines[first.index + 1 :]:
        last = sections[-1]
        if _continues(line, last):
            last.question, last.limit = f"{last.question} {line.text}".strip(), line.limit or last.limit
        elif _starts_question(line, sections):
            sections.append(_Section(line, line.text, line.limit))
        else:
            last.body.append(line)
    return [{"question": each.question, "answer": _answer(each), "charLimit": each.limit} for each in sections]


def _has_words(line: Line) -> bool:
    return bool(line.raw.strip()) and not _RULE.match(line.raw)


def _read(raws: list[str]) -> list[Line]:
    lines, fenced = [], False
    for index, (before, raw, after) in enumerate(zip(["", *raws], raws, [*raws[1:], ""], strict=False)):
        fenced ^= raw.lstrip().startswith("```")
        underlined = raw and (not before or _RULE.match(before)) and re.fullmatch(r"={3,}|-{3,}", after)
        underline = {"=": "#", "-": "##"}[after[0]] if underlined else ""
        lines.append(Line(index, raw, raw, sentence=True) if fenced else read_line(index, raw, underline))
    return lines


def _first_question(lines: list[Line]) -> Line:
    """It stands above the first sentence, among the title, the applicant's details and a first subheading."""
    top: list[Line] = []
    for line in lines:
        if not line.marked and (line.sentence or len(line.text) > _MAX_TITLE_CHARS):
            break
        if line.marked and (line.evidence is Evidence.CERTAIN or not _TITLE.search(line.text)):
            top.append(line)
    else:
        line = Line(len(lines), "")
    if not top:
        if any(later.evidence or later.markup for later in lines[line.index :]):
            raise DocumentError(f"line {line.index + 1} is above the first question. Remove it, or give it a heading")
        raise DocumentError(f"found no question heading. {_REMEDY}")

    def heads_an_answer(head: Line) -> bool:
        """Whether the next line is text, and not a heading or a detail such as "이름: 김하늘"."""
        after = next((each for each in lines[head.index + 1 :] if _has_words(each)), head)
        return not after.marked and ":" not in after.text

    def recurs(head: Line) -> bool:
        return head.label != "[]" and any(later.style == head.style for later in lines[line.index :])

    likely = [head for head in top if head.evidence] or [head for head in top if recurs(head)]
    chosen = likely[0] if likely else ([head for head in top if head.label != "[]"] or top)[-1]
    peers = [head for head in top if head.style == chosen.style]
    return next((head for head in peers if head.evidence or head.number or heads_an_answer(head)), peers[-1])


def _continues(line: Line, section: _Section) -> bool:
    """Whether the line is more of the question: its wording under a bare label or a topic, or its limit."""
    if section.written or not _has_words(line) or line.label == "Q":
        return False
    if line.marked and line.style == section.head.style and line.style != ("", ""):
        return False
    if not section.question:
        return not line.sentence and (line.label != "[]" or bool(line.evidence))
    if not line.text:
        return line.limit is not None
    return line.evidence is Evidence.CERTAIN and line.number is None


def _starts_question(line: Line, sections: list[_Section]) -> bool:
    first, last = sections[0].head, sections[-1]
    alike = line.style == first.style
    if line.evidence is Evidence.CERTAIN and not (alike or line.markup or line.label or line.limit):
        # A bare request to write, among marked questions: an answer can hold one too.
        if first.label != "Q" and last.body and not _has_words(last.body[-1]):
            raise _ambiguous(line)
        return False
    if line.evidence is Evidence.CERTAIN or (alike and line.markup.startswith("#")):
        return True
    if not line.marked or (line.sentence and not (alike and line.number)):
        return False
    if line.number is not None and last.head.number is not None and not first.markup.startswith("#"):
        return _numbers_question(line, last, alike)
    certain = all(section.head.evidence is Evidence.CERTAIN for section in sections)
    if not alike and line.markup.startswith("#") and first.markup.startswith("#"):
        return len(line.markup) < len(first.markup)  # only a deeper heading can be part of an answer
    if not alike:
        if line.only_topic and not line.label and last.written and not certain:
            raise _ambiguous(line)
        return False
    if line.evidence or line.label not in ("", "[]"):
        return True
    if not last.written:
        return False  # a subheading, right under its question
    subheaded = any(each.style == line.style for section in sections for each in section.body)
    if line.label == "[]" and certain:
        return False
    if line.label == "[]" or certain or subheaded:
        raise _ambiguous(line)
    return True


def _numbers_question(line: Line, section: _Section, alike: bool) -> bool:
    """Tells question 3 from item 3 of a list in the answer to question 2."""
    assert line.number is not None and section.head.number is not None
    earlier = (each for each in reversed(section.body) if each.number and each.style == line.style)
    items = list(islice(earlier, 2))[::-1]
    in_list = line.number == 1 or (bool(items) and items[-1].number == line.number - 1)
    is_next = line.number == section.head.number + 1
    if not alike:
        return is_next and not in_list and bool(line.evidence)
    if not is_next:
        if not line.evidence or (in_list and (line.number > 1 or not section.written)):
            if in_list or line.sentence or line.number <= section.head.number:
                return False
        elif line.number > section.head.number:
            return True
        raise _ambiguous(line)
    if not in_list:
        return True
    if line.sentence or line.index == items[-1].index + 1:
        return False
    if line.evidence or items[-1].sentence or (len(items) > 1 and items[-1].index == items[-2].index + 1):
        return True
    raise _ambiguous(line)


def _ambiguous(line: Line) -> DocumentError:
    shown = line.raw.strip()[:40]
    return DocumentError(f'line {line.index + 1} ("{shown}") could be a question or part of an answer. {_REMEDY}')


def _answer(section: _Section) -> str:
    if not (written := [line for line in section.body if _has_words(line)]):
        return ""
    text = "\n".join(line.raw for line in section.body if written[0].index <= line.index <= written[-1].index).strip()
    return text[found.end() :] if (found := _ANSWER_LABEL.match(text)) else text
