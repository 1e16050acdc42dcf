"""Reads text files as Windows and Korean editors save them."""

from math import inf
from pathlib import Path

MAX_FILE_BYTES = 2_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp949"]


def read_text(path: Path) -> str:
    """The file's text, without its byte-order mark. `ValueError` names the cause if it is too large or not text."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes")
    # No threshold: keys, symbols and ㅋㅋㅋ look like noise to the detector, and are text all the same.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(f"{path} is not a text file in UTF-8, UTF-16 or CP949")
    return text.removeprefix("\ufeff")
