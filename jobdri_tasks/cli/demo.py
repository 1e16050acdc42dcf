"""`jobdri demo`: a bundled posting and letter through the real tasks. Nothing else may choose the stand-in model."""

from contextlib import ExitStack

import click

from jobdri_tasks.cli import display

_LETTER = "backend-conflict-across-answers"
_STAND_IN = (
    "STAND-IN MODEL: OPENAI_API_KEY is not set, so simple local rules answer in place of a language model.\n"
    "The tasks and checks are real; the scores and wording are not a model's judgement."
)


@click.command()
def demo() -> None:
    """Show a posting and a letter going through the tasks.

    With OPENAI_API_KEY the real model answers. Without it, a local stand-in does.
    """
    from jobdri_tasks import settings

    loaded = settings.load()
    real = bool(loaded.openai_api_key)
    models = (
        f"Models: {loaded.openai_job_posting_model} for the posting, {loaded.openai_analysis_model} for the letter."
    )
    display.say(models if real else click.style(_STAND_IN, "yellow"))

    from jobdri_tasks.evaluation.labels import letter_cases, posting_cases
    from jobdri_tasks.local import session

    letter = next(case for case in letter_cases() if case.name == _LETTER)
    posting = next(case for case in posting_cases() if case.name == letter.posting).text()
    context = letter.context()
    with display.one_line_errors(), ExitStack() as stack:
        if not real:
            from jobdri_tasks.sandbox.server import serving

            loaded = settings.load(openai_api_key="stand-in", openai_base_url=stack.enter_context(serving()))
        local = stack.enter_context(session(loaded))

        _show_input("1. A job posting, as pasted", posting)
        ingested = local.ingest(posting, [], on_step=display.on_step)
        display.note_spent(ingested, billed=real)
        display.show_ingest(ingested.value)

        answers = "\n\n".join(f"Q. {each.question}\n{each.answer}" for each in context.questions)
        _show_input("2. A cover letter for it", answers)
        analysed = local.analyse(context, on_step=display.on_step)
        display.note_spent(analysed, billed=real)
        display.show_analysis(context, analysed.value)

    if not real:
        display.say(click.style("\nThese results came from the stand-in. Set OPENAI_API_KEY for real ones.", "yellow"))
    display.say("\nNext, with your own files: jobdri analyze LETTER --posting POSTING --html report.html")


def _show_input(title: str, text: str) -> None:
    display.heading(f"━━ {title} ━━")
    display.say(click.style(f"  {display.safe(text, 2)}\n", dim=True))
