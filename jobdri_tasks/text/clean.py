"""The plain form of text that goes to the model or comes from it."""

import re
import unicodedata

# The insides of character classes, shared with the segmenter so that both read a text alike.
ODD_BREAKS = r"\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029"
UNSTORABLE = r"\x00\ud800-\udfff"
ODD_SPACES = r"\t\xa0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000\u3164\uffa0"
INVISIBLE = (
    r"\x01-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e01ef"
)

# Printable ASCII, LF and composed syllables make up nearly every text, and need no work.
_UNUSUAL = re.compile(r"[^\n -~가-힣·‘’“”•…]")
_BREAK = re.compile(rf"\r\n|[{ODD_BREAKS}]")
_SPACE = re.compile(f"[{ODD_SPACES}]")
_DROPPED = re.compile(f"[{UNSTORABLE}{INVISIBLE}]")
_SYMBOL_RUN = re.compile(r"[^\w\x00-\x7f]{32,}")


def clean(text: str) -> str:
    """NFC, with plain spaces and LF, and without NUL, surrogates, control or zero-width characters."""
    if not _UNUSUAL.search(text):
        return text
    text = _SYMBOL_RUN.sub(_unstacked, _SPACE.sub(" ", _BREAK.sub("\n", _DROPPED.sub("", text))))
    # Composing comes last: dropping a character can bring two halves of a syllable together.
    return unicodedata.normalize("NFC", text)


def _unstacked(run: re.Match[str]) -> str:
    """No language piles up this many accents, and composing a pile takes quadratic time."""
    return "".join(sign for sign in run.group() if not unicodedata.category(sign).startswith("M"))
