"""What every document starts as: clean text, or JSON data. Pydantic is loaded only once there is data to check."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.files import read_text

if TYPE_CHECKING:
    from jobdri_tasks.wire import Wire

W = TypeVar("W", bound="Wire")

MAX_DOCUMENT_CHARS = 200_000  # room for a whole Spring context, references included

_OFFICE_SUFFIXES = {".pdf", ".hwp", ".hwpx", ".doc", ".docx", ".rtf", ".odt", ".pages"}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_EMOJI_JOINER = re.compile("\u200d(?=[\u2600-\u2bff\U0001f000-\U0001faff])")
_OPENS_JSON = re.compile(r'\s*(```json|\{|\[\s*[{\["\]])')


class DocumentError(ValueError):
    """A file cannot be used. The text names the cause and, where there is one, the remedy."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns any trouble with a file into a `DocumentError` that starts with its path."""
    try:
        yield
    except OSError as error:
        raise DocumentError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise DocumentError(str(error) if str(error).startswith(f"{path} ") else f"{path}: {error}") from None


def text_of(path: Path) -> str:
    """The text exactly as it was saved."""
    if path.suffix.lower() in _OFFICE_SUFFIXES:
        raise DocumentError(f"{path.suffix} files are not read. Save it as plain text first")
    text = read_text(path)
    if not text.strip():
        raise DocumentError("the file is empty")
    if len(text) > MAX_DOCUMENT_CHARS:
        raise DocumentError(f"it has {len(text):,} characters, and the limit is {MAX_DOCUMENT_CHARS:,}")
    return text


def typed(text: str) -> str:
    """The same text whichever editor saved it, or whichever terminal it was copied from."""
    plain = "\u200d".join(map(clean, _EMOJI_JOINER.split(_COLOUR.sub("", text))))
    return "\n".join(line.rstrip() for line in plain.rstrip().split("\n"))


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".json" or bool(_OPENS_JSON.match(text))


def parse_json(text: str) -> Any:
    """The data, out of Spring's reply envelope if it is in one. Strings stay exact, so a script finds each quote."""
    if text.lstrip().startswith("```"):
        text = text.strip().removeprefix("```json").strip("`")
    try:
        data = json.loads(text, strict=False, object_pairs_hook=_members)
    except json.JSONDecodeError as error:
        raise DocumentError(f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise DocumentError("the JSON is nested too deeply") from None
    return data["result"] if isinstance(data, dict) and {"isSuccess", "result"} <= data.keys() else data


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise DocumentError(f'the key "{key}" occurs twice in one object')
    return dict(pairs)


def checked(kind: type[W], data: Any) -> W:
    from pydantic import ValidationError

    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        raise DocumentError(f"{place.lstrip('.') or 'the top level'}: {first['msg']}") from None
