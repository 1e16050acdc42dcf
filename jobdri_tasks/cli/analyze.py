"""`jobdri analyze`: one letter against one posting, with no broker and no Spring."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jobdri_tasks.cli import display
from jobdri_tasks.documents.source import DocumentError, naming
from jobdri_tasks.failures import Code, Failure

if TYPE_CHECKING:
    from jobdri_tasks.analysis.values import Posting
    from jobdri_tasks.documents.postings import PostingFile
    from jobdri_tasks.local import Local


@click.command()
@click.argument("letter", type=display.INPUT_FILE)
@click.option("--posting", type=display.INPUT_FILE, help="The job posting: text, Markdown or JSON.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, under Spring's field names.")
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Also write a self-contained report.")
def analyze(letter: Path, posting: Path | None, as_json: bool, html: Path | None) -> None:
    """Analyse a cover letter against a posting.

    LETTER is text or Markdown with a heading per question, or JSON. A whole Spring context needs no --posting.
    """
    from jobdri_tasks import settings
    from jobdri_tasks.documents.letters import read_letter
    from jobdri_tasks.documents.postings import against, read_posting

    with display.one_line_errors():
        if html:
            _check_writable(html, inputs=[letter, posting or letter])
        context = read_letter(letter)
        given = read_posting(posting) if posting else None
        if not given and not (context.task or context.requirements or context.job_title):
            raise click.UsageError("Missing option '--posting'.")

        loaded = settings.load()
        loaded.require("openai_api_key")
        answered = sum(bool(question.answer.strip()) for question in context.questions)
        display.note(f"Read {len(context.questions)} question(s), {answered} answered.")

        from jobdri_tasks.local import session
        from jobdri_tasks.report.render import render_report

        with session(loaded) as local:
            if given:
                context = against(context, _sorted(given, local))
            done = local.analyse(context, on_step=display.on_step)
        display.note_spent(done)
        try:
            if as_json:
                display.print_json({"score": done.value.score} | done.value.wire())
            else:
                display.show_analysis(context, done.value)
        finally:  # a closed pipe must not cost the report, nor a full disk the printed result
            if html:
                with naming(html):
                    html.write_text(render_report(context, done.value), "utf-8", errors="replace")
                display.note(f"Wrote {html}")


def _check_writable(path: Path, inputs: list[Path]) -> None:
    """Finds out before the model is paid, and changes nothing."""
    with naming(path):
        existed = os.path.lexists(path)
        if path.exists() and any(path.samefile(each) for each in inputs):
            raise DocumentError("the report would overwrite an input file")
        path.open("a").close()
        if not existed:
            path.unlink()


def _sorted(given: "PostingFile", local: "Local") -> "Posting":
    """The posting with its duties and requirements apart. Where its headings do not show them, the model does."""
    from jobdri_tasks.documents.postings import from_extraction

    if not given.unsorted_text:
        return given.posting
    display.note("The posting's headings do not show both duties and requirements, so the model sorts it first.")
    try:
        done = local.ingest(given.unsorted_text, [], on_step=display.on_step)
    except Failure as failure:
        if failure.code not in (Code.INPUT_NO_COMPANY, Code.INPUT_NO_POSTING):
            raise
        if given.posting.task or given.posting.requirements:
            return given.posting
        remedy = 'Put its duties and requirements under headings such as "주요 업무" and "자격 요건"'
        raise DocumentError(f"{failure.code.cause}. {remedy}") from None
    display.note_spent(done)
    return from_extraction(done.value.extracted)
