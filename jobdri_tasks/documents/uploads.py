"""The files of a posting to ingest: text, images, or both."""

import re
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path

from jobdri_tasks.documents.postings import within_limits
from jobdri_tasks.documents.source import DocumentError, naming, text_of, typed
from jobdri_tasks.postings.values import MAX_IMAGES, MAX_TEXT_CHARS

MAX_IMAGE_BYTES = 10_000_000

# By content, since a saved screenshot often has the wrong suffix.
_SIGNATURE = re.compile(rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<webp>RIFF....WEBP)", re.DOTALL)
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".svg"}


def read_uploads(paths: Iterable[Path]) -> tuple[str, list[str]]:
    """The texts, joined in the order given, and each distinct image as a data URL."""
    texts: list[str] = []
    urls: list[str] = []
    for path in dict.fromkeys(paths):
        with naming(path):
            if (url := _data_url(path)) is None:
                texts.append(typed(text_of(path)))
            elif url not in urls:
                urls.append(url)
            if len(urls) > MAX_IMAGES:
                raise DocumentError(f"a posting takes at most {MAX_IMAGES} images")
    text = "\n\n".join(texts)
    if len(text) > MAX_TEXT_CHARS or not urls:
        within_limits(text)
    return text, urls


def _data_url(path: Path) -> str | None:
    if path.exists() and not path.is_file():
        return None  # a pipe can be read only once, and is taken as text
    with path.open("rb") as file:
        data = file.read(MAX_IMAGE_BYTES + 1)
    if not (found := _SIGNATURE.match(data)):
        if path.suffix.lower() in _IMAGE_SUFFIXES:
            raise DocumentError("not a PNG, JPEG or WebP image")
        return None
    if len(data) > MAX_IMAGE_BYTES:
        raise DocumentError(f"an image may have at most {MAX_IMAGE_BYTES:,} bytes")
    return f"data:image/{found.lastgroup};base64,{b64encode(data).decode()}"
