"""Checks the model's verdicts on one answer, gathers the sound ones over up to three replies, and asks for the rest."""

import re
from collections import Counter
from dataclasses import dataclass

from jobdri_tasks.analysis import wording
from jobdri_tasks.analysis.filters import DOUBT, MOST_ITEMS, QUOTE_UNITS, rewrite_fault, squeeze
from jobdri_tasks.analysis.letter import Answer, Letter, Line
from jobdri_tasks.analysis.references import References
from jobdri_tasks.analysis.remarks import grounded
from jobdri_tasks.analysis.replies import AnswerReply, Verdict
from jobdri_tasks.analysis.values import SentenceAnalysis, Status
from jobdri_tasks.text.facts import Source
from jobdri_tasks.text.prompting import shown

# What the model is told about a rewrite that cannot be used.
_FAULTS = {
    "empty": "비어 있습니다. 답변 속 사실로 쓸 수 있는지 다시 살핍니다",
    "unchanged": "답변에 이미 있는 글입니다. 줄이거나 베끼지 말고 새로 씁니다",
    "advice": "조언이나 편집 설명으로 읽힙니다. 지원자가 제출할 문장을 다른 서술어로 씁니다",
    "tense": "시제가 원문과 다릅니다. 경험과 다짐이 섞인 문장은 '했습니다', '하겠습니다'가 아닌 어미로 씁니다",
    "unfit": "빈칸, 가려진 정보 또는 남의 글이 들어 있습니다. 그 부분 없이 씁니다",
    "invented": "답변에 없거나 답변과 다른 수치, 이름입니다. '이상', '최대'까지 답변대로 쓰거나 뺍니다: ",
}
_BLANK_TO_FILL = re.compile(r"[○◯□△_]{2}|[○◯□NnXx](?<![A-Za-z0-9].)[%명건개배년]|\[[^\[\]]{1,30}\]|\((?:수치|숫자|예:)")
_NAMED_CHARS = 100
_SHARED_WORDS = 0.8  # of a sentence, in a rewrite that is plainly of that sentence


@dataclass
class _Item:
    number: int
    line: Line
    status: Status
    reason: str
    against: Line | None = None
    rewrite: str | None = None
    fault: str | None = None  # why there is no rewrite, while asking again may help


def differ(one: Line, other: Line) -> bool:
    return squeeze(one.shown) != squeeze(other.shown)


class Sheet:
    """The verdicts on one answer, so far."""

    def __init__(self, answer: Answer, letter: Letter, references: References) -> None:
        self.answer = answer
        self._lines = dict(enumerate([*letter.posting, *answer.lines], 1))
        self._sentences = {number: line for number, line in self._lines.items() if line.judged}
        self.due = min(MOST_ITEMS, len({line.text for line in self._sentences.values()}))
        self._references = references
        self._source = Source(answer.question.answer, letter.context.company_name)
        # The model may echo the answer as it saw it, which differs from the original in form or by a placeholder.
        seen = [line.shown for line in answer.lines] if any(line.shown != line.text for line in answer.lines) else []
        self._squeezed = squeeze("".join([answer.question.answer, "\0", *seen]))
        self._items: dict[str, _Item] = {}
        self._refused: dict[int, str] = {}
        self._suspect: _Item | None = None
        self._replies = 0
        self._closed = False
        self.repaired, self.left_out = Counter[str](), Counter[str]()

    def take(self, reply: AnswerReply | None) -> None:
        """Adds what is sound in a reply. One that failed or holds no item at all is not worth asking for again."""
        self._closed = not reply or not reply.question_analyses
        self._refused.clear()
        for verdict in reply.question_analyses if reply else ():
            if item := self._checked(verdict):
                self._add(item, verdict.improvement)
        self._replies += 1

    def _checked(self, verdict: Verdict) -> _Item | None:
        number = verdict.sentence if verdict.sentence in self._lines else self._rewritten(verdict.improvement or "")
        if not (line := self._sentences.get(number)):
            return None
        item = _Item(number, line, verdict.status, grounded(verdict.reason, self._references))
        if not item.reason:
            return self._refuse(number, "reason이 비었거나 답변에 없는 수치·인용, 가려진 정보를 담고 있습니다")
        self.repaired["reason"] += item.reason != verdict.reason and item.reason != wording.readable(verdict.reason)
        if item.status == "proven" and DOUBT.search(squeeze(item.reason)):
            item.reason = wording.without_denied_doubts(item.reason)
            if DOUBT.search(squeeze(item.reason)):
                return self._refuse(number, "proven인데 reason이 부족한 점을 말합니다")
            self.repaired["reason"] += 1
        if item.status == "fabricated":
            item.against = self._lines.get(verdict.against or 0)
            if not item.against or not differ(line, item.against):
                return self._refuse(number, "against가 충돌하는 다른 줄을 가리키지 않습니다. 없다면 mentioned입니다")
            if (first := self._conflict()) and first.line.text != line.text:
                if (first.line, first.against) == (item.against, line):
                    return self._refuse(number, "이미 보인 충돌입니다. 충돌을 빼고 판정합니다")
                item.status = "mentioned"  # Spring shows one `fabricated` for a question; the reason still tells
        return item

    def _refuse(self, number: int, why: str) -> _Item | None:
        self._refused[number] = why
        return None

    def _rewritten(self, rewrite: str) -> int:
        """The number of the one sentence that a rewrite repeats nearly word for word, or 0."""
        words = set(rewrite.split())
        shares = {
            number: len(own & words) / len(own)
            for number, line in self._sentences.items()
            if len(own := set(line.shown.split())) > 3
        }
        best = max([_SHARED_WORDS, *shares.values()])
        alike = [number for number, share in shares.items() if share == best]
        return alike[0] if len(alike) == 1 else 0

    def _conflict(self) -> _Item | None:
        return next((item for item in self._items.values() if item.status == "fabricated"), None)

    def _add(self, item: _Item, rewrite: str | None) -> None:
        text = item.line.text
        if self._suspect and self._suspect.line.text == text:
            self.left_out["conflict"] += item.status != "fabricated"
            self._suspect = None
        if item.status == "fabricated" and not self._conflict():
            self._put_first(item)
        elif text not in self._items and len(self._items) < self.due:
            self._items[text] = item
        kept = self._items.get(text)
        self.repaired["verdict"] += kept is item and self._replies > 0
        if kept and kept.status == item.status != "proven" and not kept.rewrite:
            self._rewrite(kept, rewrite or "")
            self.repaired["improvement"] += kept is not item and kept.rewrite is not None

    def _put_first(self, item: _Item) -> None:
        others = [(text, other) for text, other in self._items.items() if text != item.line.text]
        self._items = dict([(item.line.text, item), *others][: self.due])

    def _rewrite(self, item: _Item, offered: str) -> None:
        rewrite = wording.one_line(offered)
        fault: str | None = rewrite_fault(rewrite, item.line.text, self._squeezed)
        if reworded := fault == "advice":
            rewrite = wording.without_own_advice_words(rewrite, item.line.text)
            fault = rewrite_fault(rewrite, item.line.text, self._squeezed)
        if fault:
            # A model that twice finds nothing safe to write is believed.
            item.fault = None if fault == "empty" and item.fault == _FAULTS["empty"] else _FAULTS[fault]
        elif self._references.unfit(rewrite) or self._leaves_a_blank(rewrite) or self._borrows(rewrite):
            item.fault = _FAULTS["unfit"]
        elif strange := self._source.lacks(rewrite):
            item.fault = _FAULTS["invented"] + shown(", ".join(sorted(strange)))[:_NAMED_CHARS]
        else:
            item.rewrite, item.fault = rewrite, None
            self.repaired["improvement"] += reworded

    def _borrows(self, rewrite: str) -> bool:
        """Only the first call saw the examples, so in a later reply a likeness is chance."""
        return not self._replies and self._references.retells_an_example(rewrite)

    def _leaves_a_blank(self, rewrite: str) -> bool:
        return any(squeeze(blank) not in self._squeezed for blank in _BLANK_TO_FILL.findall(rewrite))

    def shows(self, one: Line, other: Line) -> bool:
        """Whether this answer already has, or is about to get, a verdict on the conflict of these two lines."""
        return any({item.line, item.against} == {one, other} for item in [*self._items.values(), self._suspect] if item)

    def suspect(self, line: Line, against: Line) -> bool:
        """Notes a conflict that the overall call saw, for a second look. False if the answer has one already."""
        if self._suspect or self._conflict():
            return False
        number = next(number for number, own in self._sentences.items() if own == line)
        self._suspect, self._closed = _Item(number, line, "fabricated", "", against), False
        if against not in self._lines.values():
            self._lines[len(self._lines) + 1] = against
        return True

    def requests(self) -> list[str]:
        """What to ask the model for next; empty when the sheet is complete."""
        if self._closed:
            return []
        asked = [
            f"[{item.number}] 문장({item.status})의 improvement: {item.fault}"
            for item in self._items.values()
            if item.fault
        ]
        if (short := self.due - len(self._items)) > 0:
            done = ", ".join(f"[{item.number}]" for item in self._items.values()) or "없음"
            numbers = f"{min(self._sentences)}~{max(self._sentences)}"
            asked.append(f"{numbers}번 중에서 문장 {short}개를 더 판정합니다. 판정을 마친 문장: {done}")
            asked += [f"[{number}] 문장의 앞선 판정: {why}" for number, why in self._refused.items()][:MOST_ITEMS]
        if self._suspect and (against := self._suspect.against):
            number = next(number for number, line in self._lines.items() if line == against)
            asked.insert(
                0,
                f"[{self._suspect.number}] 문장을 아래 줄과 대조해 판정합니다. 같은 일을 두고 동시에 참일 수 없을 때만 "
                f"fabricated입니다. 아래 줄도 평가할 자료입니다.\n<other>\n[{number}] {against.shown}\n</other>",
            )
        return asked

    def finish(self) -> list[SentenceAnalysis]:
        """The conflict first, then in the answer's order, which is how Spring places its highlights."""
        self.left_out["conflict"] += self._suspect is not None  # never confirmed, so the applicant is not accused
        items = sorted(self._items.values(), key=lambda item: (item.status != "fabricated", item.number))
        self.left_out["verdict"] += self.due - len(items)
        self.left_out["improvement"] += sum(item.status != "proven" and not item.rewrite for item in items)
        return [
            SentenceAnalysis(
                question_id=self.answer.question.question_id,
                sentence=item.line.text,
                status=item.status,
                reason=_with_evidence(item),
                improvement=item.rewrite,
            )
            for item in items
        ]


def _with_evidence(item: _Item) -> str:
    """A conflict's reason ends with the other statement, in its source's words."""
    if not (other := item.against):
        return item.reason
    where = "공고" if not other.place else "같은 답변" if other.place == item.line.place else f"{other.place}번 문항"
    quote = wording.opening(other.text, QUOTE_UNITS)
    if "직접 충돌합니다" in item.reason:
        return f"{item.reason} ({where}: “{quote}”)"
    return f"{item.reason} 이 문장은 {where}의 “{quote}” 부분과 직접 충돌합니다."
