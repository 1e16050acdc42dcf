"""A posting's lines and headings, and the way back from line numbers to its exact words."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from jobdri_tasks.postings.fields import SECTIONS
from jobdri_tasks.postings.marks import BULLET, LIST_BULLET, PARAGRAPH_CHARS, TAGS, WORD, headings, unbulleted
from jobdri_tasks.text.segments import Segment, segment

_ITEM_DASH = re.compile(r"(?<=[^\d\s.)*] )-|(?<= )-(?= ?[^\d\s*])|(?<=[가-힣A-Za-z])-(?= )")
_CELL_EDGE = re.compile(r"(?<= )\|(?= )")
_DECORATION = re.compile(r"[^\w\[<【(]{0,8}+(?:\(?\d\d?[.)] ?|[가나다라마바][.)] ?|[①-⑳] ?)?(?:\*\*)?[\[<【(]?")
_ONLY_PREFERRED = re.compile(r"(?!.*필수)(?:\W*[(\[]우대[)\]].*|[^,(]*(?: 우대(?:합니다|함)?|[(\[]우대[)\]])\.?)")
_HEADING_CHARS = 30


class Layout:
    """The lines of a cleaned posting, numbered from 1. One pasted as a paragraph is also cut at its headings."""

    def __init__(self, text: str) -> None:
        self._text = text
        heads = list(headings(text))
        cuts = {edge for found in segment(text) for edge in (found.start, found.end)}
        # [회사] 제목 is one line, so that the model sees the title whole.
        for tags in TAGS.finditer(text, 0, next((start for kind, start, _ in heads if kind in SECTIONS), len(text))):
            if WORD.match(text, tags.end()) and not BULLET.match(text, tags.end()):
                cuts.difference_update(range(tags.start() + 2, tags.end() + 1))
        for kind, start, end in heads:
            cuts.difference_update(range(start, end))
            # Under another heading the label is part of the item, as in 근무지: 서울.
            cuts.update((start, end) if kind in SECTIONS else (start,))
        cuts.update(_dashes(text, heads), (edge.start() for edge in _CELL_EDGE.finditer(text)))
        self.lines: list[Segment] = []
        for start, end in pairwise(sorted(cuts)):
            if WORD.search(words := text[start:end].strip()):
                first = text.index(words, start)
                self.lines.append(Segment(words, first, first + len(words)))
        kinds = {start: kind for kind, start, _ in heads}
        self._heads = {number: kinds[line.start] for number, line in enumerate(self.lines, 1) if line.start in kinds}

    def is_item(self, number: int) -> bool:
        return 1 <= number <= len(self.lines) and self._heads.get(number) not in SECTIONS

    def lists(self) -> Iterator[tuple[str, list[int]]]:
        """Each run of like bullets straight under a section's heading: lines whose section is beyond doubt."""
        for head, section in self._heads.items():
            if section not in SECTIONS or head == len(self.lines) or not (mark := self._mark(head + 1)):
                continue
            # Nothing shows where the list ends if it lies in a paragraph, or if its heading is bulleted alike.
            if mark == self._mark(head) or "\n" not in self._gap(head + 1):
                continue
            run: list[int] = []
            for number in range(head + 1, len(self.lines) + 1):
                breaks = self._gap(number).count("\n")
                next_item = self._mark(number) == mark and (breaks == 1 or not run)
                if number in self._heads or not (next_item or self._continues(number)):
                    break
                run.append(number)
            if run:
                yield section, run

    def sections(self) -> dict[str, list[int]]:
        """Every line but the sections' own headings, sorted by the headings alone. What is left goes to "other"."""
        found: dict[str, list[int]] = {kind: [] for kind in (*SECTIONS, "other")}
        kind, rank, item_rank = "other", "", None
        for number, line in enumerate(self.lines, 1):
            head = self._heads.get(number)
            if number == 1 or "\n" in self._gap(number):
                row = self.row(number).strip()
                row_rank, row_kind = _rank(row), None
                # A heading of unknown name is short, and decorated like the last heading but unlike its items.
                if (
                    not head
                    and rank
                    and item_rank not in (None, rank)
                    and row_rank == rank
                    and not row[_HEADING_CHARS:]
                ):
                    kind = "other"
            # In a list, 급여 is a recruiter's duty and 우대: is about one item, unless headings are bulleted too.
            listed = kind in SECTIONS and row_rank != rank and LIST_BULLET.fullmatch(row_rank)
            if head in SECTIONS and listed and row != line.text:
                row_kind = head
            elif head in SECTIONS or (head and not listed):
                kind, rank, item_rank = head, row_rank, None
            if self.is_item(number):
                item_rank = _rank(line.text) if item_rank is None else item_rank
                preferred = kind == "requirements" and _ONLY_PREFERRED.fullmatch(line.text)
                found["preferred_qualifications" if preferred else row_kind or kind].append(number)
        return found

    def row(self, number: int) -> str:
        """The line as it was typed, with any sentences beside it, as far as a paragraph's length either way."""
        at = self.lines[number - 1].start
        before = self._text[max(0, at - PARAGRAPH_CHARS) : at].rpartition("\n")[2]
        return before + self._text[at : at + PARAGRAPH_CHARS].partition("\n")[0]

    def as_typed(self, numbers: Iterable[int]) -> list[str]:
        """These lines with their bullets. A paragraph stays whole up to its next heading."""
        return self._joined(numbers, self._heads.__contains__)

    def items(self, numbers: Iterable[int]) -> list[str]:
        """The words of these lines in the posting's order. Sentences that the posting wrote as one item stay one."""
        return [unbulleted(item) for item in self._joined(numbers, self._in_paragraph)]

    def _joined(self, numbers: Iterable[int], stands_apart: Callable[[int], bool]) -> list[str]:
        chosen = set(numbers)
        spans: list[tuple[int, int]] = []
        for number in sorted(chosen):
            line = self.lines[number - 1]
            joins = number - 1 in chosen and self._continues(number) and not stands_apart(number)
            spans.append((spans.pop()[0] if joins else line.start, line.end))
        return [self._text[start:end].strip("/| ") for start, end in spans]

    def _mark(self, number: int) -> str:
        bullet = BULLET.match(self.lines[number - 1].text)
        return re.sub(r"[\d①-⑳가-아]+", "1", bullet.group().strip()) if bullet else ""

    def _gap(self, number: int) -> str:
        return self._text[self.lines[number - 2].end : self.lines[number - 1].start]

    def _continues(self, number: int) -> bool:
        starts_cell = self.lines[number - 1].text.startswith("|")
        return "\n" not in self._gap(number) and not self._mark(number) and not starts_cell

    def _in_paragraph(self, number: int) -> bool:
        return len(self.row(number)) >= PARAGRAPH_CHARS or "\n" not in self._text


def _rank(line: str) -> str:
    """How a line is decorated, such as "##", "[" or "0."."""
    found = _DECORATION.match(line)
    return re.sub(r"\w+", "0", found[0].strip()) if found else ""


def _dashes(text: str, heads: list[tuple[str, int, int]]) -> Iterator[int]:
    """Where a dash follows a heading on its line, each further dash up to the next heading starts an item too."""
    for (kind, _, end), (_, following, _) in pairwise([*heads, ("", len(text), 0)]):
        body = text[end:following].partition("\n")[0]
        if kind in SECTIONS and body.lstrip().startswith("-"):
            yield from (end + dash.start() for dash in _ITEM_DASH.finditer(body))
