"""Reads one line of a letter: how it is marked up, and what speaks for its being a question."""

import re
from dataclasses import dataclass
from enum import IntEnum

MAX_HEADING_CHARS = 400
_MAX_TOPIC_CHARS = 40

_HASHES = re.compile(r"(#{1,6})(?:\s+|(?=[^#]+$))(.*?)(?:\s+#+)?$")
_BOLD = re.compile(r"(\*\*|__)((?:(?!\1).)+)\1\s*:?$")
_BOLD_START = re.compile(r"(\*\*|__)(.+?)\1")
_SYMBOL = re.compile(r"([■□▣◆◇▶▷►●○◎★☆])\s*(.*)")
_BRACKETS = re.compile(r"[\[<【〈《]([^\]>】〉》]+)[\]>】〉》]$")
_NAME = r"(?:(?:문항|질문|항목|Question|Q)\s*\.?\s*\d{1,2}(?:-\d)?번?|\d{1,2}\s*번\s*(?:문항|질문|항목))"
_LABEL = re.compile(
    rf"[\[<【(]\s*(?:{_NAME}|문항|질문|Q)\s*[\]>】)][.:]?|(?:{_NAME}|문항|질문|Q)\s*[.):：．](?!\d)|{_NAME}\s*[-–]\s",
    re.IGNORECASE,
)
_LOOSE_LABEL = re.compile(rf"{_NAME}(?:\s|$)", re.IGNORECASE)  # "Q3 매출" starts like this too
_NUMBER = re.compile(r"[(\[]?(\d{1,2})(?:-(\d))?(?:\\?[.．](?!\d|\s*\d{1,2}\.)|[)\]]|번[.)\s])|([①-⑳])")
_NOTE = re.compile(r"[(\[（][^()\[\]（）]*\d\s*(?:글?자|char|bytes?|바이트|words?)[^()\[\]（）]*[)\]）]", re.IGNORECASE)
_BARE_LIMIT = re.compile(r"(?:[-–/,]\s*)?(?:최대\s*[\d,]+\s*자|[\d,]+\s*자\s*(?:이내|이하|내외))$")
_LIMIT = re.compile(r"(최소\s*)?(\d[\d,]*)\s*(?:글?자|char)(\s*이상)?", re.IGNORECASE)
_ASKS = re.compile(
    r"(?:기술|서술|작성|설명|소개|기재|기입|말씀|제시|표현|적어|적으|써|쓰|알려|들려)\s*(?:하여|해|하)?\s*(?:주|보)?\s*"
    r"(?:십?시오|십?시요|세요|시?기\s*바랍니다)[.!]?(?:\s*\([^()]*\))?$"
)
_TOPICS = (
    r"지원\s*(?:동기|이유)|지원(?:한|하게\s*된|하는)\s*(?:이유|동기)|성장\s*(?:과정|배경)|성격|장\s*[·/]?\s*단점|강점|약점|"
    r"(?:입사\s*후\s*)?포부|입사\s*후\s*(?:계획|목표)|(?:직무|핵심)\s*(?:역량|경험)|자기\s*소개(?!서)|가치관|학[교창]\s*(?:생활|시절)|"
    r"경력\s*사항|(?:협업|도전|실패|성공|성취|프로젝트|갈등\s*해결|문제\s*해결)\s*경험"
)
_TOPIC = re.compile(_TOPICS)
_ONLY_TOPICS = re.compile(rf"(?:(?:{_TOPICS})(?:\s*(?:및|[과와의,·/:]))?\s*){{1,3}}")
_SENTENCE = re.compile(r"(?:니다|[어아해예에]요)[.!]*$|다[.!]+$|[a-z]{2} [^.]*[a-z]\.$")


class Evidence(IntEnum):
    """What a line's words say, whatever its markup."""

    NONE = 0
    LIKELY = 1  # a usual topic, or a question mark
    CERTAIN = 2  # a label such as "문항 1", a length limit, or a request to write


@dataclass(frozen=True)
class Line:
    index: int
    raw: str
    text: str = ""  # without markup, label and limit
    markup: str = ""  # "#" to "######", "**", a symbol such as "■", or nothing
    label: str = ""  # "Q" for any named label, "[]" for brackets around the line, or a number's shape such as "0."
    number: int | None = None
    limit: int | None = None
    evidence: Evidence = Evidence.NONE
    sentence: bool = False  # it ends as an answer's sentences do

    @property
    def style(self) -> tuple[str, str]:
        """Equal for headings of one rank. A Markdown level is a rank whether or not each heading is numbered."""
        return self.markup, "" if self.markup.startswith("#") and self.label != "[]" else self.label

    @property
    def only_topic(self) -> bool:
        return bool(_ONLY_TOPICS.fullmatch(self.text))

    @property
    def marked(self) -> bool:
        return bool(self.markup or self.label or self.evidence)


def read_line(index: int, raw: str, underline: str = "") -> Line:
    """`underline` is the Markdown level that the next line gives this one, if any."""
    text, markup = raw.strip(), underline
    if len(text) > MAX_HEADING_CHARS:
        return Line(index, raw, text, sentence=True)
    if found := _HASHES.match(text):
        markup, text = found.groups()

    asked = re.search(r"[\d,]+\s*자\s*(?:이내|이하|내외)", text) if _ASKS.search(text) else None
    notes = _NOTE.findall(text) or _BARE_LIMIT.findall(text.rstrip("*"))
    limits = [size for note in notes or ([asked[0]] if asked else []) for size in _limits(note)]
    for note in notes:
        text = text.replace(note, "")

    text = text.strip()
    if found := _BOLD.match(text) or _SYMBOL.match(text):
        markup, text = markup or found[1].replace("__", "**"), found[2]
    label, number, text = _unlabel(_BOLD_START.sub(r"\2", text).strip())

    asks = bool(_ASKS.search(text))
    sentence = bool(_SENTENCE.search(text)) and not asks
    if sentence and markup == underline:
        markup = ""  # a rule under a sentence only separates
    if label == "q" and sentence:
        return Line(index, raw, text, sentence=True)
    if asks or label == "Q" or (label == "q" and not text) or (notes and text and not sentence):
        evidence = Evidence.CERTAIN
    elif sentence:
        evidence = Evidence.NONE
    elif markup or label:
        topical = len(text) <= _MAX_TOPIC_CHARS and _TOPIC.search(text)
        evidence = Evidence.LIKELY if topical or text.endswith("?") else Evidence.NONE
    else:
        evidence = Evidence.LIKELY if _ONLY_TOPICS.fullmatch(text) else Evidence.NONE
    return Line(index, raw, text, markup, label.upper(), number, max(limits, default=None), evidence, sentence)


def _limits(note: str) -> list[int]:
    return [int(size.replace(",", "")) for least, size, up in _LIMIT.findall(note) if not least and not up]


def _unlabel(text: str) -> tuple[str, int | None, str]:
    """The label's kind, its number and the rest. "q" is a named label that could also start a sentence."""
    inner = found[1].strip() if (found := _BRACKETS.match(text)) else text
    for candidate in (inner, text):
        for kind, pattern in (("Q", _LABEL), ("q", _LOOSE_LABEL)):
            if found := pattern.match(candidate):
                return kind, None, _unbracket(candidate[found.end() :])
        if found := _NUMBER.match(candidate):
            number = ord(found[3]) - ord("①") + 1 if found[3] else int(found[1])
            shape = "①" if found[3] else re.sub(r"\d+", "0", found[0].strip()).replace("\\", "").replace("．", ".")
            return shape, None if found[2] else number, _unbracket(candidate[found.end() :])
    return "[]" if inner != text else "", None, inner


def _unbracket(text: str) -> str:
    return found[1].strip() if (found := _BRACKETS.match(text.strip())) else text.strip()
