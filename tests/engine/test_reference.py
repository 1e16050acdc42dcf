import re
from pathlib import Path

from jobdri_tasks.settings import Settings

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def test_the_reference_names_every_setting():
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in REFERENCE] == []


def test_the_reference_names_every_metric():
    source = "".join((ROOT / "jobdri_tasks" / path).read_text() for path in ("observe/metrics.py", "web/scrape.py"))
    names = re.findall(r'\(\s*"((?:worker|jobdri|llm)_\w+)",', source)
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in REFERENCE] == []
