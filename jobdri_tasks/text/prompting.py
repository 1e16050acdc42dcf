"""Puts users' text into prompts, where it must stay text.

A prompt's structure is its `[n]` lines and its section markers: `<tags>`, `[labels]` or `#` headings at the start of
a line. Text that went through here has no tag and no `[n]`, and starts no line with a marker.
"""

import re
from collections.abc import Iterable

from jobdri_tasks.text.privacy import mask
from jobdri_tasks.text.segments import Segment

_NUMBER = re.compile(r"\[( ?\d+ ?)\]")
_TAG = re.compile(r"<(?= ?/|[^\W\d])([^<>\n]{0,80}+)(>?)")
_MARKER = re.compile(r"\[([^\[\]]*+)\]|[#=\[]+ ?|-{3,}|`{3,}")


def shown(text: str) -> str:
    """The text on one line, masked, and unable to pass for a part of the prompt around it."""
    line = _inert(mask(text))
    line = " ".join(line.split()) if "\n" in line else line.strip()
    while marker := _MARKER.match(line):
        line = f"〔{marker[1]}〕{line[marker.end() :]}" if marker[1] is not None else f"‘{line}"
    return line


def numbered(segments: Iterable[Segment], first: int = 1) -> str:
    """One `[n] text` line for each segment. They are masked together, so a detail that wraps is still found."""
    texts = [segment.text for segment in segments]
    if not texts:
        return ""
    lines = _inert(mask("\n".join(texts))).split("\n")
    if len(lines) != len(texts):  # a caller's own segment held a line break
        lines = [shown(text) for text in texts]
    return "\n".join([f"[{number}] {line}" for number, line in enumerate(lines, first)])


def _inert(text: str) -> str:
    if "[" in text:
        text = _NUMBER.sub(r"(\1)", text)
    if "<" in text:
        text = _TAG.sub(lambda tag: f"‹{tag[1]}{'›' if tag[2] else ''}", text)
    return text
