"""The repository's deployment files, as the tests read them."""

import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "config/prometheus"


def procfile():
    """Each process's command, with its launcher's full path."""
    lines = (line.split(": ") for line in (ROOT / "Procfile").read_text().splitlines())
    return {name: [str(ROOT / command.split()[0]), *command.split()[1:]] for name, command in lines}


def alerts():
    groups = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def dashboard_queries():
    """With Grafana's variables filled in."""
    panels = json.loads((ROOT / "config/grafana/dashboards/jobdri.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    return [query.replace("$__rate_interval", "5m").replace("$__range", "3h") for query in queries]
