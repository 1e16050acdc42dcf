"""How the stand-in reads a prompt: its tagged blocks, its numbered lines and the words that two texts share."""

import re

LABEL = "[대역 모델: 실제 모델이 아닌 단순 규칙의 결과입니다]"

Lines = dict[int, str]

_NUMBERED = re.compile(r"^\[(\d+)\] (.*)", re.MULTILINE)
_WORD = re.compile(r"[가-힣]{2,}|[a-z][a-z0-9+#]+")


def block(prompt: str, tag: str) -> str:
    """What stands inside the first such tag, or ""."""
    found = re.search(rf"^<{tag}\b[^>\n]*>(.*?)</{tag}>", prompt, re.MULTILINE | re.DOTALL)
    return found[1].strip() if found else ""


def numbered(text: str) -> Lines:
    return {int(number): line for number, line in _NUMBERED.findall(text)}


def stems(text: str) -> set[str]:
    """Latin words, and the first two syllables of Korean ones, which leaves their particles behind."""
    return {word if word.isascii() else word[:2] for word in _WORD.findall(text.lower())}


def share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0
