"""Compares the model's words with the posting's, and puts the posting's own in their place."""

import re
from collections.abc import Iterable
from string import ascii_letters

from jobdri_tasks.postings.fields import one_line
from jobdri_tasks.postings.marks import TAGS, headings, unbulleted
from jobdri_tasks.text.privacy import PLACEHOLDERS, has_placeholder, mask
from jobdri_tasks.text.prompting import shown

# A prompt may show one bracket in place of another, and a model may copy one quotation mark as another.
_ALIKE = {sign: f"[{re.escape(signs)}]" for signs in ("[(〔【", "])〕】", "<‹", ">›", "'‘’", '"“”') for sign in signs}
_MAX_PHRASE_CHARS = 600
# All that carries meaning. Spacing, commas, full stops and decoration are layout; inside a figure they are not.
_MEANING = re.compile(r"\d+(?:[.,:-]\d+)*|(?<!\S)-(?=\d)|[^\W_]|[+#%~/&()<>=≥≤↑↓→±$€£¥₩℃]")
PLACEHOLDER = re.compile("|".join(map(re.escape, PLACEHOLDERS.values())))


def locate(phrase: str, source: str) -> str:
    """The source's own spelling of the phrase, whatever its spacing and case; "" if the source lacks it."""
    phrase = one_line(phrase, _MAX_PHRASE_CHARS)
    if not phrase or (not phrase.isascii() and phrase in source):
        return phrase
    letters = r"\s*+".join(_ALIKE.get(letter) or re.escape(letter) for letter in phrase.replace(" ", ""))
    # LG is not in "algorithm", nor Java in "JavaScript".
    before = "(?<![A-Za-z])" * (phrase[0] in ascii_letters)
    after = "(?![A-Za-z])" * (phrase[-1] in ascii_letters)
    found = re.search(before + letters + after, source, re.IGNORECASE)
    return found.group() if found else ""


def tagged_title(claimed: str, lines: Iterable[str]) -> str:
    """The line `[회사] 제목` that the model means, whichever half it copied and whatever it made of the brackets."""

    def letters(text: str) -> str:
        return re.sub(r"\[\d+\]|[\W_]", "", text).casefold()

    wanted = letters(claimed)
    for line in lines if wanted else ():
        tags = TAGS.match(line)
        parts = (line, tags[0], line[tags.end() :]) if tags and letters(line[tags.end() :]) else ()
        if wanted in map(letters, parts) and not any(headings(line)):
            return line.replace("**", "").strip("# ")
        if line.strip("#* ") == claimed and not tags:  # a title by itself
            break
    return ""


def meaning(items: Iterable[str]) -> list[str]:
    """What two layouts of the same items have in common."""
    return _MEANING.findall("\n".join(items).casefold())


def unmasked(lines: Iterable[str], source: str) -> list[str]:
    """The model's lines as plain items, with the source's words for any line that it saw altered.

    A placeholder that matches no line of the source is removed, and with it the line if it was respelled.
    """
    originals = {
        "".join(meaning([unbulleted(seen)])): unbulleted(line)
        for line, masked in zip(source.split("\n"), mask(source).split("\n"), strict=True)
        if (seen := shown(masked)) != line.strip()
    }
    items = []
    for line in lines:
        item = unbulleted(one_line(line, 2 * len(line)))
        item = originals.get("".join(meaning([item])), item) if originals else item
        if has_placeholder(item) and item not in source:
            item = " ".join(PLACEHOLDER.sub("", item).split())
            item = "" if has_placeholder(item) else item
        if meaning([item]):
            items.append(item)
    return items
