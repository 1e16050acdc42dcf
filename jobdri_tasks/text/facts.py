"""Finds the figures and named technologies that a text states and its source does not."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from importlib.resources import files

from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.figures import FIGURE_WORDS, NOUN_END, Value, figures


def _key(name: str) -> str:
    return name.lower().replace(" ", "").replace(".", "").replace("-", "")


# A line holds one technology's spellings. A name outside the list is still checked, by its Latin letters.
_ROWS = [line.split(", ") for line in files(__package__).joinpath("technologies.txt").read_text("utf-8").splitlines()]
_KNOWN = {_key(name): _key(row[0]) for row in _ROWS for name in row}
_IN_HANGUL = sorted((name for row in _ROWS for name in row if not name.isascii()), key=len, reverse=True)
_IN_TWO_WORDS = [name for row in _ROWS for name in row if name.isascii() and (" " in name or "-" in name)]
_ANY_IN_HANGUL = "|".join(name.replace(" ", " ?") for name in _IN_HANGUL)
# 엑셀함수 names Excel, and 스프링클러 does not name Spring.
_COMPOUND = (
    "기반|화|함수|컨테이너|개발|활용|사용|프레임|프로그|언어|작업|능[력숙]|경험|환경|서버|캐시|및|등|앱|코[드딩]"
)
_HANGUL_NAME = re.compile(f"(?:{_ANY_IN_HANGUL})(?={NOUN_END}|{_COMPOUND}|{_ANY_IN_HANGUL})")
_NO_NAME = re.compile(
    "자바라|지라[도고는]|장고(?: ?끝|[를에] [거들])|스프링 (?:설계|와셔|노트)|스파크 플러그|앵귤러 베어링"
)
# A tool outside the list shows by its sound, which is foreign, and by the verb that it comes before.
_TOOL_USE = re.compile(
    r"[을를] (?:도입|활용|사용|이용|적용)|로 (?:\S{1,12} ){0,2}(?:구현|개발|배포|구축|제작|분석|시각화)|에 배포| 기반"
)
_TOOL = re.compile(r"(?<!\w)[가-힣]{2,12}?(?=으?$)")
_FOREIGN = re.compile("^[라-맇]|[카-킿스즈드브트프츠플블셀젠텐벨넥웹앱뷰]")
_EVERYDAY = re.compile(
    "스스|.*(?:시스템|프로세스|프로젝트|프로그램|서비스|피드백|커뮤니케이션|네트워크|워크|리더십|스킬|인사이트|트렌드|테스트)"
)
_TRANSLATED = {"db": "데이터베이스", "ai": "인공지능", "youtube": "유튜브", "instagram": "인스타", "rest": "RESTful"}
_LATIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[.&][A-Za-z][A-Za-z0-9]*)*(?:\+\+|#)?")
_FIRST_WORDS = {re.split("[ -]", name)[0].lower() for name in _IN_TWO_WORDS}
_ALSO_ENGLISH = {"go", "swift", "rust", "spring", "react", "express", "node", "spark", "excel", "slack", "notion"}
_ALSO_ENGLISH |= {"unity", "helm", "hive", "dart", "rails", "flask", "unreal", "c", "r", "ts", "ga"}
_LANGUAGE_END = re.compile(f"{NOUN_END}|언어")  # C를 and C언어 name a language, C사 does not
_UNUSUAL = re.compile(r"[^\n -~가-힣]")
_HANGUL = re.compile("[가-힣]")


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", clean(text)) if _UNUSUAL.search(text) else text


def _names(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each Latin word and each technology spelled in Hangul: its offset, its spelling and, if known, its key."""
    end = 0
    for match in _LATIN_WORD.finditer(text):
        if (start := match.start()) < end:
            continue
        word, end = match.group(), match.end()
        lower = word.lower()
        second = lower in _FIRST_WORDS and _LATIN_WORD.match(text, end + 1)
        if second and _key(text[start : second.end()]) in _KNOWN:
            word, end = text[start : second.end()], second.end()
        ordinary = word in _ALSO_ENGLISH and not _HANGUL.search(text, max(0, start - 3), end + 3)
        if ordinary or (len(word) == 1 and not _LANGUAGE_END.match(text, end)):
            yield start, word, None
        else:
            yield start, word, _KNOWN.get(_key(word)) or _KNOWN.get(lower.rstrip("0123456789") if word[2:] else "")
    for match in _HANGUL_NAME.finditer(text):
        inside = match.start() and _HANGUL.match(text, match.start() - 1)  # 냉장고 is no Django
        if not inside and not _NO_NAME.match(text, match.start()):
            yield match.start(), match.group(), _KNOWN[_key(match.group())]


def technologies(text: str) -> list[str]:
    """The known technologies that the text names, in order, each once, as it first spells them."""
    found: dict[str, str] = {}
    for _, spelled, key in sorted(_names(_plain(text)), key=lambda name: name[0]):
        if key:
            found.setdefault(key, spelled)
    return list(found.values())


class Source:
    """A text that others are checked against. It is read at most once, and only as far as a check needs."""

    def __init__(self, *texts: str) -> None:
        self._texts = texts

    @cached_property
    def _text(self) -> str:
        return "\n".join(map(_plain, self._texts))

    @cached_property
    def _values(self) -> set[tuple[Value, str]]:
        """Each value with its bound. A bound may be left out, unless the figure then claims more: 최대 30%."""
        return {
            (value, bound)
            for figure in figures(self._text.lower())
            for value in (figure.value, *figure.implies)
            for bound in (("peak",) if figure.bound == "peak" else (figure.bound, ""))
        }

    @cached_property
    def _spellings(self) -> set[str]:
        return set(_LATIN_WORD.findall(self._text))

    @cached_property
    def _words(self) -> set[str]:
        words = self._spellings
        forms = {_key(form) for word in words for form in (word, word.removesuffix("s"), word.partition(".")[0])}
        return forms | {word for word, other in _TRANSLATED.items() if other in self._text}

    @cached_property
    def _technologies(self) -> set[str]:
        keys = {key for _, _, key in _names(self._text) if key}
        # Spring Boot is Spring too.
        return keys | {_key(row[0].split()[0]) for row in _ROWS if " " in row[0] and _key(row[0]) in keys}

    def lacks(self, text: str) -> set[str]:
        """The figures and names of `text` that this source does not state, as `text` spells them."""
        return self.lacks_figures(text) | self.lacks_names(text)

    def lacks_figures(self, text: str) -> set[str]:
        stated = figures(_plain(text).lower())
        return {each.spelled for each in stated if each.certain and (each.value, each.bound) not in self._values}

    def lacks_names(self, text: str) -> set[str]:
        text, found = _plain(text), set()
        for start, spelled, key in _names(text):
            if spelled in self._spellings or _key(spelled) in self._words:
                continue
            if key not in self._technologies if key else _is_name(text, start, spelled):
                found.add(spelled)
        found.update(tool for tool in _tools(text) if tool not in self._text.replace(" ", ""))
        return found


def _tools(text: str) -> Iterator[str]:
    for use in _TOOL_USE.finditer(text):
        word = _TOOL.search(text, max(0, use.start() - 13), use.start())
        if word and _FOREIGN.search(tool := word.group()) and not (_EVERYDAY.match(tool) or _HANGUL_NAME.match(tool)):
            yield tool


def _is_name(text: str, start: int, word: str) -> bool:
    """In Korean any Latin word is a term. In English a name shows by a digit or by a capital within a sentence."""
    if len(word) < 2 or word.lower() in FIGURE_WORDS:
        return False  # a letter, or a part of a figure
    before = text[max(0, start - 2) : start].rstrip(" ")
    in_korean = _HANGUL.search(text, max(0, start - 20), start + len(word) + 20) is not None
    opens_sentence = not before or before[-1] in ".!?:\n-•*\"'"
    return in_korean or not word.isalpha() or not word[1:].islower() or (word[0].isupper() and not opens_sentence)
