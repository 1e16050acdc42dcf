"""Renders the feedback pages. They hold no script, load nothing, and escape every value."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from jobdri_tasks.analysis.values import Analysis, Context
from jobdri_tasks.report.labels import SCORES, SOURCES, STATUSES


def pieces(answer: str, sentences: Iterable[str]) -> list[tuple[str, int | None]]:
    """Cuts an answer into consecutive pieces, each with the index of the sentence that it highlights, or None.

    As in Spring, a sentence is its first occurrence after the previous one, or else its first in the answer. The
    pieces always join up to the answer, so of two overlapping sentences the later one keeps only its own part.
    """
    spans, end = [], 0
    for index, sentence in enumerate(sentences):
        if sentence and sentence in answer:
            start = answer.find(sentence, end)
            start = start if start >= 0 else answer.find(sentence)
            end = start + len(sentence)
            spans.append((start, end, index))
    cut: list[tuple[str, int | None]] = []
    done = 0
    for start, end, index in sorted(spans):
        cut += [(answer[done:start], None), (answer[max(start, done) : end], index)]
        done = max(done, end)
    return [piece for piece in [*cut, (answer[done:], None)] if piece[0]]


def characters(answer: str) -> int:
    """The length that the applicant sees: a syllable and a line break each count once, however they are stored."""
    return len(unicodedata.normalize("NFC", answer).replace("\r\n", "\n"))


@cache
def environment(*packages: str) -> Environment:
    """The report's templates, and those in the `templates` folder of each package, which may extend and import them."""
    loader = ChoiceLoader([PackageLoader(name) for name in (*packages, "jobdri_tasks.report")])
    env = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    env.filters.update(pieces=pieces, characters=characters)
    env.globals.update(SCORES=SCORES, SOURCES=SOURCES, STATUSES=STATUSES)
    return env


def render_report(context: Context, analysis: Analysis) -> str:
    """The whole analysis as one self-contained page."""
    return environment().get_template("report.html").render(context=context, analysis=analysis)
