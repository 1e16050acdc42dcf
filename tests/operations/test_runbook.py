import re
from pathlib import Path

from jobdri_tasks.operations.trouble import CAUSES

RUNBOOK = Path(__file__).parents[2] / "docs" / "runbook.md"


def test_every_error_code_has_a_row_with_a_remedy():
    rows = [line.split("|") for line in RUNBOOK.read_text("utf-8").splitlines() if line.startswith("| `")]
    explained = {code for row in rows if row[-2].strip() for code in re.findall(r"`(\w+)`", row[1])}
    assert CAUSES.keys() - explained == set()
