"""A posting's lines and headings, and the way back from line numbers to its exact words."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from jobdri_tasks.postings.fields import SECTIONS
from jobdri_tasks.text.segments import Segment, segment

_NAMES = {
    "task": r"(?:주요|담당|수행) ?(?:업무|직무)|(?:업무|직무) ?내용|(?:key )?responsibilities|what you(?:'ll| will) do",
    "preferred_qualifications": r"우대 ?(?:사항|조건|요건|(?=[:\]]))"
    r"|preferred(?: qualifications)?|nice[ -]to[ -]haves?",
    "requirements": r"(?:자격|필수|지원) ?(?:요건|조건)|(?:지원|응시) ?자격|필수 ?(?:사항|(?=[:\]]))"
    r"|(?:minimum |basic |required )?(?:requirements|qualifications)",
    "other": r"복리 ?후생|복지(?: 및 혜택| ?혜택|와 전형)?|혜택 및 복지"
    r"|근무 ?(?:조건|환경|형태|시간|장소|지역?)|급여|연봉"
    r"|(?:전형|채용) ?(?:절차|방법)|(?:접수|지원|모집) ?(?:기간|방법|마감|부문|분야)|마감일?|제출 ?서류|회사 ?소개"
    r"|(?:기타|유의) ?사항|문의처?|benefits|how to apply",
}
_HEADING = re.compile(
    # Pasting can remove line breaks altogether, so a heading before a bullet may touch the word ahead of it.
    r"(?:(?<![^\s.!?\])])|(?=(?:주요 ?업무|담당 ?업무|자격 ?요건|지원 ?자격|우대 ?사항|복리 ?후생)[-•·ㆍ]))"
    r"(?:(?:[■□●○◆◇▶▷※#]{1,3}|\d\d?[.)]) ?)?(?P<open>(?:\*\*)?[\[【<(]|\*\*)? ?(?:"
    + "|".join(f"(?P<{kind}>{names})" for kind, names in _NAMES.items())
    + r")(?![가-힣A-Za-z])(?(open) ?(?:[\]】>)](?:\*\*)?|:?\*\*)(?![가-힣]))(?P<colon> ?[:：])?",
    re.IGNORECASE,
)
_BULLET = re.compile(
    r"(?:[-–*·ㆍ•●○◦■□▪▫◆◇◎◈▶▷►▸➢➤→√✔✓✅☑\U0001f300-\U0001faff]\ufe0f?(?![*●○□■]|\d+ ?(?:℃|도 ))"
    r"|[①-⑳]|[ㅇo](?= )|\(?[가나다라마바사아][.)](?= )|\(?\d\d?[.)](?= \D|[가-힣]| \d+[^\d.])) *"
)
_ITEM_DASH = re.compile(r"(?<=[^\d\s.)*] )-|(?<= )-(?= ?[^\d\s*])|(?<=[가-힣A-Za-z])-(?= )")
_CELL_EDGE = re.compile(r"(?<= )\|(?= )")
_WORD = re.compile(r"[^\W_ㅇㆍ]")
_PARAGRAPH_CHARS = 200


def unbulleted(line: str) -> str:
    line = line.strip()
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


class Layout:
    """The lines of a cleaned posting, numbered from 1. One pasted as a paragraph is also cut at its headings."""

    def __init__(self, text: str) -> None:
        self._text = text
        headings = list(_headings(text))
        cuts = {edge for found in segment(text) for edge in (found.start, found.end)}
        for kind, start, end in headings:
            cuts.difference_update(range(start, end))
            # Under another heading the label is part of the item, as in 근무지: 서울.
            cuts.update((start, end) if kind in SECTIONS else (start,))
        cuts.update(_dashes(text, headings), (edge.start() for edge in _CELL_EDGE.finditer(text)))
        self.lines: list[Segment] = []
        for start, end in pairwise(sorted(cuts)):
            if _WORD.search(words := text[start:end].strip()):
                first = text.index(words, start)
                self.lines.append(Segment(words, first, first + len(words)))
        kinds = {start: kind for kind, start, _ in headings}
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

    def items(self, numbers: Iterable[int]) -> list[str]:
        """The words of these lines in the posting's order. Sentences that the posting wrote as one item stay one."""
        chosen = set(numbers)
        spans: list[tuple[int, int]] = []
        for number in sorted(chosen):
            line = self.lines[number - 1]
            joins = number - 1 in chosen and self._continues(number) and not self._in_paragraph(number)
            spans.append((spans.pop()[0] if joins else line.start, line.end))
        return [unbulleted(self._text[start:end].strip("/| ")) for start, end in spans]

    def _mark(self, number: int) -> str:
        bullet = _BULLET.match(self.lines[number - 1].text)
        return re.sub(r"[\d①-⑳가-아]+", "1", bullet.group().strip()) if bullet else ""

    def _gap(self, number: int) -> str:
        return self._text[self.lines[number - 2].end : self.lines[number - 1].start]

    def _continues(self, number: int) -> bool:
        starts_cell = self.lines[number - 1].text.startswith("|")
        return "\n" not in self._gap(number) and not self._mark(number) and not starts_cell

    def _in_paragraph(self, number: int) -> bool:
        at = self.lines[number - 1].start
        before = self._text[max(0, at - _PARAGRAPH_CHARS) : at].rpartition("\n")[2]
        after = self._text[at : at + _PARAGRAPH_CHARS].partition("\n")[0]
        return len(before) + len(after) >= _PARAGRAPH_CHARS or "\n" not in self._text


def _headings(text: str) -> Iterator[tuple[str, int, int]]:
    """Each heading's kind and span. A bare name counts only alone on its line, or in a line that has several."""
    for line in re.finditer(r"\S.*", text):
        found = [(next(kind for kind in _NAMES if match[kind]), match) for match in _HEADING.finditer(line.group())]
        first = {kind: match for kind, match in reversed(found) if kind in SECTIONS}
        marked = {kind for kind, match in found if _is_marked(match)}
        last_section = max((match.start() for match in first.values()), default=0)
        is_item = len(line.group()) < _PARAGRAPH_CHARS and _BULLET.match(line.group())
        is_paragraph = len(first) > 1 and not is_item
        for kind, match in found:
            if kind in SECTIONS:
                bare = is_paragraph and kind not in marked and match is first[kind] and not match[kind].islower()
            else:
                bare = is_paragraph and match.start() > last_section
            if bare or _is_marked(match):
                start = match.end() - len(match.group().lstrip())
                # A bullet before the name goes with it.
                start *= bool(_WORD.search(match.string, 0, start))
                yield kind, line.start() + start, line.start() + match.end()


def _dashes(text: str, headings: list[tuple[str, int, int]]) -> Iterator[int]:
    """Where a dash follows a heading on its line, each further dash up to the next heading starts an item too."""
    for (kind, _, end), (_, following, _) in pairwise([*headings, ("", len(text), 0)]):
        body = text[end:following].partition("\n")[0]
        if kind in SECTIONS and body.lstrip().startswith("-"):
            yield from (end + dash.start() for dash in _ITEM_DASH.finditer(body))


def _is_marked(match: re.Match[str]) -> bool:
    before, after = match.string[max(0, match.start() - 40) : match.start()], match.string[match.end() :][:40].strip()
    opens_line = not _WORD.search(before)
    if (match["open"] or "").endswith("(") and not opens_line:  # AWS 경험 (우대사항) is a note on one item
        return False
    listed = bool(_BULLET.match(after)) and (opens_line or not match["other"])
    return bool(match["open"] or match["colon"] or listed or (opens_line and not _WORD.search(after)))
