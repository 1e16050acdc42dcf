"""What the shell prints: results on stdout, progress and errors on stderr.

Text from a user or the model passes through `safe` or `print_json`, so it never acts on the terminal.
"""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jobdri_tasks.documents.source import DocumentError
from jobdri_tasks.failures import Failure
from jobdri_tasks.report.labels import SCORES, SOURCES, STATUSES
from jobdri_tasks.text.clean import INVISIBLE, ODD_BREAKS, UNSTORABLE, clean

if TYPE_CHECKING:
    from jobdri_tasks.analysis.values import Analysis, Context
    from jobdri_tasks.local import Done
    from jobdri_tasks.postings.values import Ingest

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COLOURS = {"proven": "green", "mentioned": "yellow", "fabricated": "red"}
_STEPS = {
    "analyse": "Analysing the letter",
    "extract": "Reading the posting",
    "classify": "Choosing its category",
    "generate": "Tidying and summarising it",
}
_BAR_CELLS = 20
_RAW_IN_JSON = re.compile(rf"[{INVISIBLE}{ODD_BREAKS}{UNSTORABLE}]")


def safe(text: str, indent: int = 0) -> str:
    """Without control characters, and with later lines indented so that none can pass for one of ours."""
    return clean(text).strip().replace("\n", "\n" + " " * indent)


def say(line: str = "") -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "replace":
        sys.stdout.reconfigure(errors="replace")  # a console without emoji must not cost the paid result
    click.echo(line)


def note(line: str) -> None:
    click.secho(safe(line), err=True, dim=True)


def heading(title: str) -> None:
    say("\n" + click.style(safe(title, 2), bold=True))


def print_json(data: Any) -> None:
    """Always UTF-8, and lossless: what a terminal would act on is escaped, not dropped."""
    text = json.dumps(data, ensure_ascii=False, indent=2)
    click.echo(_RAW_IN_JSON.sub(lambda found: json.dumps(found[0])[1:-1].replace("\x7f", r"\u007f"), text).encode())


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except (DocumentError, Failure) as error:
        raise click.ClickException(" ".join(safe(str(error)).split("\n"))) from None


def on_step(step: str) -> None:
    if step in _STEPS:
        note(f"{_STEPS[step]}...")


def note_spent(done: "Done[Any]", *, billed: bool = True) -> None:
    parts = [f"Done in {done.seconds:.1f} s"]
    if billed:
        parts.append(f"{done.input_tokens:,} tokens in, {done.output_tokens:,} out")
        parts += [f"${done.usd:.4f}"] if done.usd is not None else []
    counts = {"repaired": done.repaired.total(), "left out": done.left_out.total(), "fell back": done.fallbacks}
    note("; ".join(parts + [f"{count} {what}" for what, count in counts.items() if count]))


def show_analysis(context: "Context", analysis: "Analysis") -> None:
    heading(" · ".join(filter(None, ["자기소개서 분석 결과", context.company_name, context.job_title])))
    scores = {"종합 점수": analysis.score} | {label: getattr(analysis, name) for name, label in SCORES.items()}
    for label, score in scores.items():
        say(f"  {'━' * round(score * _BAR_CELLS / 100):·<{_BAR_CELLS}} {score:3}  {label}")
    _block("총평", analysis.feedback)
    for title, highlights in (("강점", analysis.key_strengths), ("보완할 점", analysis.key_weaknesses)):
        _block(title, "\n".join(f"- {item.title}\n  “{item.quote}”" for item in highlights))
    _block("빠진 키워드", "\n".join(f"- {item.keyword} ({SOURCES[item.source]})" for item in analysis.missing_keywords))
    for number, question in enumerate(context.questions, 1):
        heading(f"문항 {number}. {question.question}")
        if not question.answer.strip():
            say("  답변이 없어 분석하지 않았습니다.")
        for item in analysis.question_analyses:
            if item.question_id == question.question_id:
                say(f"  {click.style(f'[{STATUSES[item.status]}]', _COLOURS[item.status])} {safe(item.sentence, 4)}")
                say(f"    {safe(item.reason, 4)}")
                if item.improvement:
                    say(click.style(f"    → {safe(item.improvement, 6)}", "cyan"))


def show_ingest(ingest: "Ingest") -> None:
    extracted, category = ingest.extracted, ingest.classification
    posting = ingest.generated or extracted
    path = [category.big_classification_name, category.middle_classification_name, category.detail_classification_name]
    heading(posting.posting_name or "제목 없는 공고")
    rows = {
        "회사": posting.company_name,
        "직무": posting.job_title,
        "분류": f"{' > '.join(path)} (확신도 {category.confidence:.0%})",
        "기술": ", ".join(extracted.required_skills),
        "마감": extracted.deadline_at.replace("T", " "),
    }
    for label, value in rows.items():
        if value:
            say(f"  {label}  {safe(value, 8)}")
    if ingest.generated:
        _block("요약", ingest.generated.summary)
    else:
        _block("확인 필요", "직무 분류가 확실하지 않아 공고에서 읽은 내용만 보여 드립니다.")
    _block("주요 업무", posting.task)
    _block("자격 요건", posting.requirements)
    _block("우대 사항", posting.preferred_qualifications)


def _block(title: str, text: str) -> None:
    if text.strip():
        heading(title)
        say(f"  {safe(text, 2)}")
