"""Finds the figures and named technologies that a text states and its source does not."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from importlib.resources import files

from jobdri_tasks.text.figures import NOUN_END, Value, figures


def _key(name: str) -> str:
    return name.lower().replace(" ", "").replace(".", "").replace("-", "")


# A line holds one technology's spellings. A name outside the list is still checked, by its Latin letters.
_ROWS = [line.split(", ") for line in files(__package__).joinpath("technologies.txt").read_text("utf-8").splitlines()]
_KNOWN = {_key(name): _key(row[0]) for row in _ROWS for name in row}
_IN_HANGUL = sorted((name for row in _ROWS for name in row if not name.isascii()), key=len, reverse=True)
_IN_TWO_WORDS = [name for row in _ROWS for name in row if name.isascii() and (" " in name or "-" in name)]
_HANGUL_NAME = re.compile(
    "(?:" + "|".join(name.replace(" ", " ?") + NOUN_END * (len(name) < 3) for name in _IN_HANGUL) + ")"
)
_LATIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:[.&][A-Za-z][A-Za-z0-9]*)*(?:\+\+|#)?")
_FIRST_WORDS = {re.split("[ -]", name)[0].lower() for name in _IN_TWO_WORDS}
_ALSO_ENGLISH = {"go", "swift", "rust", "spring", "react", "express", "node", "spark", "excel", "slack", "notion"}
_ALSO_ENGLISH |= {"unity", "helm", "hive", "dart", "rails", "flask", "unreal", "c", "r", "ts", "ga"}
_LANGUAGE_END = re.compile(f"{NOUN_END}|언어")  # C를 and C언어 name a language, C사 does not
_HANGUL = re.compile("[가-힣]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


def _plain(text: str) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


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
        if not match.start() or not _HANGUL.match(text, match.start() - 1):  # 냉장고 is no Django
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
    def _values(self) -> set[Value]:
        return {value for figure in figures(self._text.lower()) for value in (figure.value, *figure.implies)}

    @cached_property
    def _words(self) -> set[str]:
        return {_key(word) for word in _LATIN_WORD.findall(self._text)}

    @cached_property
    def _technologies(self) -> set[str]:
        keys = {key for _, _, key in _names(self._text) if key}
        # Spring Boot is Spring too.
        return keys | {_key(row[0].split()[0]) for row in _ROWS if " " in row[0] and _key(row[0]) in keys}

    def lacks(self, text: str) -> set[str]:
        """The figures and names of `text` that this source does not state, as `text` spells them."""
        text = _plain(text)
        stated = [figure for figure in figures(text.lower()) if figure.certain]
        found = {figure.spelled for figure in stated if figure.value not in self._values}
        units = {word for figure in stated for word in _LATIN_WORD.findall(figure.spelled)}
        in_korean = len(_HANGUL.findall(text, 0, 200)) * 5 > min(len(text), 200)
        for start, spelled, key in _names(text):
            if key:
                if _key(spelled) not in self._words and key not in self._technologies:
                    found.add(spelled)
            elif len(spelled) < 2 or spelled.lower() in units:
                continue
            elif _is_name(text, start, spelled, in_korean) and _key(spelled) not in self._words:
                found.add(spelled)
        return found


def _is_name(text: str, start: int, word: str, in_korean: bool) -> bool:
    """In Korean any Latin word is a term. In English a name shows by a digit or by a capital within a sentence."""
    before = text[max(0, start - 2) : start].rstrip(" ")
    opens_sentence = not before or before[-1] in ".!?:\n-•*\"'"
    return in_korean or not word.isalpha() or not word[1:].islower() or (word[0].isupper() and not opens_sentence)


def invented(text: str, source: str) -> set[str]:
    """The numbers, dates, amounts, durations and named technologies of `text` that `source` lacks in any spelling."""
    return Source(source).lacks(text)
