"""`jobdri eval`: how a model does on the bundled letters and postings."""

from typing import Any

import click

from jobdri_tasks.cli import display


@click.command("eval")
@click.option("--model", help="The model for both pipelines, in place of the two configured ones.")
@click.option("--base-url", metavar="URL", help="An endpoint that serves the Responses API.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Run only the first N letters and N postings.")
@click.option("--jobs", type=click.IntRange(1, 32), default=4, show_default=True, help="Cases run at a time.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every result.")
def evaluate(model: str | None, base_url: str | None, limit: int | None, jobs: int, as_json: bool) -> None:
    """Check a model against the bundled letters and postings, which are fictional and model-labelled.

    The exit status is 1 if a case fails to give a result. Disagreeing with a label does not change it.
    """
    from jobdri_tasks import settings

    loaded = settings.load(openai_analysis_model=model, openai_job_posting_model=model, openai_base_url=base_url)
    # A server of one's own often has no key, and the category labels name the bundled list.
    key = loaded.openai_api_key or ("none" if base_url else "")
    loaded = loaded.model_copy(update={"openai_api_key": key, "categories_file": None})
    loaded.require("openai_api_key")

    from jobdri_tasks.evaluation.labels import LetterCase, PostingCase, letter_cases, posting_cases
    from jobdri_tasks.evaluation.trial import outcomes, summary
    from jobdri_tasks.local import session

    cases: list[LetterCase | PostingCase] = [*letter_cases()[:limit], *posting_cases()[:limit]]
    display.note(f"Running {len(cases)} cases, {jobs} at a time...")
    results = []
    with display.one_line_errors(), session(loaded) as local:
        for result in outcomes(local, cases, jobs):
            results.append(result)
            agreed = f"{sum(check.agrees for check in result.checks)} of {len(result.checks)} checks agree"
            ending = result.failure.name if result.failure else agreed
            display.note(f"[{len(results)}/{len(cases)}] {result.kind} {result.name}: {ending}")

    report = summary(results)
    report["letters"]["model"] = loaded.openai_analysis_model
    report["postings"]["model"] = loaded.openai_job_posting_model
    (display.print_json if as_json else _show)(report)
    if failed := sum(report["failures"].values()):
        raise click.ClickException(f"{failed} of {len(cases)} cases failed")


def _show(report: dict[str, Any]) -> None:
    from jobdri_tasks.evaluation.agreement import MEASURES

    if differing := [case for case in report["cases"] if case["disagreements"]]:
        display.heading("Disagreements")
        for case in differing:
            display.say("  " + display.safe("\n".join([f"{case['kind']} {case['name']}", *case["disagreements"]]), 4))

    display.heading("Agreement with the model-labelled expectations")
    for name, counts in report["agreement"].items():
        _row(MEASURES[name], _share(counts["agreed"], counts["of"]))

    display.heading("Checks")
    _row("Items surviving Spring", _share(report["items"]["survivingSpring"], report["items"]["sent"]))
    for label, name in (("Repaired", "repaired"), ("Left out", "leftOut"), ("Failures", "failures")):
        _row(label, ", ".join(f"{count} {kind}" for kind, count in report[name].items()) or "none")
    _row("Fallbacks", str(report["fallbacks"] or "none"))

    for kind in ("letters", "postings"):
        spent = report[kind]
        display.heading(f"{kind.title()}, with {spent['model']}")
        _row("Succeeded", _share(spent["succeeded"], spent["run"]))
        if spent["succeeded"]:
            _row("Time", f"median {spent['medianSeconds']} s, p95 {spent['p95Seconds']} s")
            _row("Tokens", f"{spent['inputTokens']:,} in, {spent['outputTokens']:,} out")
            usd = spent["usd"]
            cost = "no known price" if usd is None else f"${usd:.4f}, ${1000 * usd / spent['succeeded']:.2f} per 1,000"
            _row("Cost", cost)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "-"


def _row(label: str, value: str) -> None:
    display.say(f"  {label:38}{value}")
