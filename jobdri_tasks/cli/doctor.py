"""`jobdri doctor`."""

from dataclasses import asdict

import click

from jobdri_tasks.cli import display
from jobdri_tasks.cli.operating import cell, json_option

_COLOURS = {"ok": "green", "failed": "red", "skipped": "yellow"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the settings, broker, database, Redis, Spring and both models. The exit status is 1 if any failed.

    It changes nothing, and makes one very short call to each model.
    """
    display.note("Checking...")
    from jobdri_tasks.operations.checks import examine

    findings = []
    for found in examine():
        findings.append(found)
        if as_json:
            display.note(f"{found.check}: {found.status}")
        else:
            status = click.style(f"{found.status:8}", _COLOURS[found.status])
            display.say(f"{status} {found.check:15} {cell(found.detail)}")
    is_well = all(found.status != "failed" for found in findings)
    if as_json:
        display.print_json({"ok": is_well, "checks": [asdict(found) for found in findings]})
    if not is_well:
        raise SystemExit(1)
