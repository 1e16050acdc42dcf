"""Splits text into sentences and list items that keep their exact place in it.

A wrong cut costs more than a missed one, since half a sentence cannot be quoted or rewritten. No rule cuts
between two groups of digits or inside an address, so a personal detail on one line stays in one segment.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from jobdri_tasks.text.clean import INVISIBLE, ODD_BREAKS, ODD_SPACES, UNSTORABLE, clean


class Segment(NamedTuple):
    """`text` is exactly `source[start:end]`."""

    text: str
    start: int
    end: int


_UNPLAIN = re.compile(rf"[{INVISIBLE}{ODD_SPACES}{UNSTORABLE}{ODD_BREAKS}\u1100-\u11ff]")
_LETTER = re.compile(r"[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[가-힣][\u11a8-\u11c2]|.", re.DOTALL)
_BREAK = re.compile(f"[{ODD_BREAKS}{UNSTORABLE}]")

_BRACKETED = r"(?:\[[^\[\]\n]{1,80}\]|【[^【】\n]{1,80}】|［[^［］\n]{1,80}］|<[^<>\n]{1,80}>|〈[^〈〉\n]{1,80}〉)"
_HEADING = re.compile(rf"(?:#{{1,6}} *|[■□●◆▶] *|\d\d?[.)] *)?(?:\*\*)?{_BRACKETED}(?:\*\*)?")
_PARTICLE = r"(?:이?라[고는며서]|이?란|으?로서?|에[서게]?|[은는이가을를와과의도고며만]|하[고며는]|처럼)(?![가-힣])"
_QUOTATIVE = r"(?:이?라[고는며]|이?란|하고(?![ ]싶|[ ]있)|하며|하면서|하는(?![ ]일|[ ]업무)|[고며는])(?![가-힣])"
_OPENER = (
    r"(?:그리고|그러나|그래서|그런데|하지만|따라서|또한|특히|이후|저는|저의|제가|이를|그[ ]결과|입사[ ]후"
    r"|(?:I|We|My|Our|The|This|That|It|In|As|Then|After|He|She|They)[ ,])"
)
_STOPS = ".!?。！？…"
_DECORATION = r"[\u2600-\u27bf\u2b50\ufe0f\U0001f000-\U0001faff~^ㅎㅋㅠㅜ]"
_BULLETS = "•●○◦■□▪▫◆◇▶▷►※✔✓✅☑①-⑳"
_POLITE = "".join(chr(code) for code in range(0xAC00 + 17, 0xD7A4, 28))  # every syllable that can precede 니다

# One pass finds every place of interest. Its first character is a plain class, which the engine scans for quickly.
# A quotation or an aside is consumed whole, so that nothing inside it is a place to cut. Every repeat is bounded
# or possessive, which keeps the pass linear.
_PLACE = re.compile(
    rf"""[\n{_STOPS}다요까"“‘'「『(（\[【［<〈{_BULLETS}\-*·ㆍ–)](?:
      (?<=다)\.(?=[ ][가-힣A-Za-z0-9])(?![ ]{_QUOTATIVE})(?P<sure>)
    | (?<=\n)(?P<line>)
    | (?<=[{_STOPS}])[{_STOPS}]*+(?:[”’」』)）\]]|["'](?=\W|$|{_QUOTATIVE}))*+{_DECORATION}*+(?P<stop>)
    | (?:(?<=[{_POLITE}]니[다까])|(?<=[했였었았겠됐]다)|(?<=[어아해세예에]요))
      (?:{_DECORATION}++(?![{_STOPS}])|(?=[ ]|{_OPENER}))(?P<ending>)
    | (?:(?<=")(?<![0-9]")[^"\n]{{1,200}}+" | (?<=“)[^“”\n]{{1,200}}+” | (?<=‘)(?!\d\d)[^‘’\n]{{1,200}}+’
      | (?<=')(?<![A-Za-z0-9]')(?!\d\d)[^'\n]{{1,200}}+' | (?<=[「『])[^「『」』\n]{{1,200}}+[」』]
      | (?<=[(（])[^()（）\n]{{1,120}}+[)）])(?P<enclosed>)
    | (?<=[\[【［<〈])[^\[\]【】［］<>〈〉\n]{{1,80}}+[\]】］>〉](?P<bracketed>)
    | (?:(?<=[ ][{_BULLETS}])(?![○●□■])|(?<=\S[•▪✔✓✅])(?=[ ])|(?<=[^■ \n]■)(?!■))(?P<bullet>)
    | (?<=[ ][-*·ㆍ–])(?=[ ]|[가-힣A-Z])(?P<dash>)
    | (?<=\d\))(?P<number>)
    )""",
    re.VERBOSE,
)
_CONTINUES = re.compile(rf" *(?:{_QUOTATIVE}|[{_STOPS},;:~)\]])")
_AUXILIARY = re.compile(
    r" (?:[하치]더라도|해도|해서|보니|보면|싶|갔다|왔다|만,|[가-힣]{1,3}다를? (?:[하했합]|반복)|반복[하했해합]"
    r"|생각[하했해합])"
)
_OPENS = re.compile(rf" *{_OPENER}")
_ATTACHED = re.compile(rf"{_PARTICLE}|[{_STOPS},:(]| +{_QUOTATIVE}")
_ABBREVIATION = re.compile(
    r"(?<![A-Za-z])(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|Ph\.D|Mrs?|Ms|Dr|Prof|St|Jr|Sr|Inc|Corp|Co|Ltd|No|Fig|Dept|Univ"
    r"|[Vv]er|[Vv]ol|[Ee]x|vs|cf|approx|Tel|TEL|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)$"
)
_DATE = re.compile(r"(?:\d{4}|\d\d\. ?\d\d?)\. ?\d\d?$|\d{3}\. ?\d{4}$")
_MARKER = re.compile(r"[-*•#( ]*(?:[QA]?\d{1,2}(?:[-.]\d{1,2})?|[가나다라마바사아QA]|[IVX]{1,4})")
_ITEM_NUMBER = re.compile(r"(?<![^ \n])(\d{1,2})$")
_NUMBER_GOES_ON = re.compile(r"\d++(?![년종급])|\d{4}|현재|재직|\*")
_WORD = re.compile(r"[^\W_ㄱ-ㅣ]")
_LOOK_CHARS = 16
_LIST_LOOK_CHARS = 600


def is_heading(text: str) -> bool:
    """Whether the text is only a `[소제목]`."""
    return _HEADING.fullmatch(clean(text).strip()) is not None


def segment(text: str) -> list[Segment]:
    """The trimmed sentences and list items of `text`, in order. None holds a line break, NUL or surrogate."""
    if not _UNPLAIN.search(text):
        return _split(text)
    view, starts, ends = _plain_view(text)
    spans = ((starts[found.start], ends[found.end - 1]) for found in _split(view))
    return [Segment(text[start:end], start, end) for start, end in spans]


def _plain_view(text: str) -> tuple[str, list[int], list[int]]:
    """The text as the rules read it, with the span in `text` of each of its characters."""
    letters, starts, ends = [], [], []
    for match in _LETTER.finditer(text):
        letter = match.group()
        if len(letter) > 1:
            letter = unicodedata.normalize("NFC", letter)[0]
        elif _UNPLAIN.match(letter):
            letter = "\n" if _BREAK.match(letter) else clean(letter)
        if letter:
            letters.append(letter)
            starts.append(match.start())
            ends.append(match.end())
    return "".join(letters), starts, ends


def _split(text: str) -> list[Segment]:
    found: list[Segment] = []
    start = 0
    for cut in _cuts(text):
        piece = text[start:cut]
        if words := piece.strip():
            first = start + piece.index(words[0])
            end = first + len(words)
            # Trailing emoji and punctuation belong to the sentence before them.
            if not words[0].isalnum() and found and not _WORD.search(words) and "\n" not in text[found[-1].end : first]:
                first = found.pop().start
                words = text[first:end]
            found.append(Segment(words, first, end))
        start = cut
    return found


def _cuts(text: str) -> Iterator[int]:
    start = 0
    for place in _PLACE.finditer(text):
        kind = place.lastgroup
        if (kind == "sure" and place.start() > start + 1) or kind == "line":
            start = place.end()
            yield start
        else:
            for cut in _judge(text, start, kind, *place.span()):
                start = cut
                yield cut
    yield len(text)


def _judge(text: str, start: int, kind: str | None, at: int, end: int) -> tuple[int, ...]:
    """The cuts that a place of interest, `text[at:end]`, makes in the segment that began at `start`."""
    opens_segment = at - start < _LOOK_CHARS and not _WORD.search(text, start, at)
    if kind == "ending":
        return () if _CONTINUES.match(text, end) or _AUXILIARY.match(text, end) else (end,)
    if kind == "enclosed":
        # Only a quoted sentence ends with its quotation mark; "왜?" 고민했습니다 goes on.
        stop = text[end - 2]
        ends = stop in _STOPS and (_OPENS.match(text, end) or (stop == "." and text[end : end + 1] == " "))
        return (end,) if ends and not _CONTINUES.match(text, end) else ()
    if kind == "bracketed":
        heads = opens_segment and not _ATTACHED.match(text, end) and not text[at + 1 : end - 1].isdigit()
        return (end + 2 * text.startswith("**", end),) if heads and text[at] != "<" else ()
    if kind == "bullet":
        return () if opens_segment else (at,)
    if kind == "dash":
        return (at,) if not opens_segment and _is_list_dash(text, start, at) else ()
    if kind in ("stop", "number") and (number := _item_number(text, at)) is not None:
        return (number,) if number > start else ()
    if kind == "stop" and not opens_segment and _ends_sentence(text, start, at, end):
        return (end,)
    return ()


def _line_around(text: str, at: int) -> tuple[str, str]:
    before = text[max(0, at - _LIST_LOOK_CHARS) : at].rpartition("\n")[2]
    return before, text[at + 1 : at + _LIST_LOOK_CHARS].partition("\n")[0]


def _is_list_dash(text: str, start: int, at: int) -> bool:
    """A dash marks an item where the line is a list; one or two of them are a range, a gloss or an aside."""
    left, right = text[max(0, at - 6) : at].rstrip(" .)*"), text[at + 1 : at + 10].lstrip()
    if left[-1:].isdigit() and _NUMBER_GOES_ON.match(right):
        return False
    before, after = _line_around(text, at)
    mark = f" {text[at]}" + " " * (text[at + 1] == " ")
    marks = 1 + f" {before}".count(mark) + after.count(mark)
    if text[at] in "·ㆍ" and text[at + 1] == " ":  # 기획 · 개발 · 운영 is one phrase
        return text[start : start + _LOOK_CHARS].lstrip().startswith(text[at]) or before.rstrip().endswith(":")
    return marks >= 3 or (marks == 2 and f" {before}".startswith(mark)) or before.rstrip().endswith(":")


def _item_number(text: str, at: int) -> int | None:
    """Where the number before `at` starts, if it is one of a run such as `1) … 2) …` on its line."""
    if not text[at - 1 : at].isdigit() or text[at + 1 : at + 3].lstrip()[:1].isdigit():
        return None
    number = _ITEM_NUMBER.search(text, max(0, at - 2), at)
    if not number or _DATE.search(text, max(0, at - _LOOK_CHARS), at):
        return None
    before, after = _line_around(text, at)
    value, mark = int(number[1]), text[at]
    listed = f" {value - 1}{mark}" in f" {before}" if value > 1 else f" 2{mark}" in after
    return number.start() if listed else None


def _ends_sentence(text: str, start: int, at: int, end: int) -> bool:
    stop, before, after = text[at], text[at - 1], text[end : end + _LOOK_CHARS]
    following = after.lstrip(" ")[:1]
    if _CONTINUES.match(after) or (at - start < _LOOK_CHARS and _MARKER.fullmatch(text, start, at)):
        return False
    if before.isdigit() and following.isdigit():
        return False
    if stop in "。！？":
        return True
    if stop == "…" or text.startswith("..", at):  # an ellipsis is a pause, unless the sentence is complete
        return before in "다요" or bool(_OPENS.match(after))
    if not after.startswith(" "):
        # A missing space. Node.js, 3.5, 기획.개발 and ?id=1 are not that.
        if before in "다요까죠음함임됨" or (stop != "." and "가" <= before <= "힣"):
            return not _ATTACHED.match(after)
        return before.islower() and bool(_OPENS.match(after))
    if stop != "." or not before.isascii():
        return True
    near = max(0, at - _LOOK_CHARS)
    if before.isdigit():
        return following.isalpha() and not _DATE.search(text, near, at)
    if before.isalpha() and (following.islower() or _ABBREVIATION.search(text, near, at)):
        return False
    return following != "@"
