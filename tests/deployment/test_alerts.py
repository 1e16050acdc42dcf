"""Each alert rule on made-up series, one sample a minute, evaluated by promtool."""

import yaml

from tests.deployment import checkout
from tests.support.hosts import find_program
from tests.support.stack import environment_with, run

RUNS = 'jobdri_runs_total{{task_type="analysis", status="{}", error_code="{}"}}'.format
WAITS = 'worker_task_queue_wait_duration_seconds_bucket{{task_type="jobposting", le="{}"}}'.format
ITEMS = 'jobdri_result_items_total{{task_type="analysis", item="{}"}}'.format
GOOD, REFUSED_KEY = RUNS("SUCCEEDED", ""), RUNS("FAILED", "AI_RUNTIME_AUTH_KEY")

# The alert, its input, and whether it fires at each of some minutes.
CASES = [
    ("JobdriWorkerDown", {'up{job="jobdri-worker"}': "1 0 1 0 0 0 1"}, {2: False, 5: True, 6: False}),
    ("JobdriWorkerDown", {'up{job="flower"}': "1x5"}, {2: True}),
    ("JobdriUnhealthy", {'jobdri_healthy{part="broker"}': "1 0 1 0 0 1"}, {1: False, 4: True, 5: False}),
    ("JobdriQueueBacklog", {'jobdri_queue_messages{queue="jobdri.delivery"}': "3x7 0"}, {3: False, 6: True, 8: False}),
    ("JobdriQueueBacklog", {'jobdri_queue_messages{queue="jobdri.wait.8s"}': "3x9"}, {9: False}),
    ("JobdriPostingsWaitTooLong", {WAITS(10): "0+5x9", WAITS(30): "0+9x9", WAITS("+Inf"): "0+9x9"}, {6: True}),
    ("JobdriPostingsWaitTooLong", {WAITS(10): "0+9x9", WAITS(30): "0+9x9", WAITS("+Inf"): "0+9x9"}, {6: False}),
    ("JobdriRunsFailing", {GOOD: "0+8x9", RUNS("FAILED", "INTERNAL_ERROR"): "0+2x9"}, {9: True}),
    ("JobdriRunsFailing", {GOOD: "0+50x9", RUNS("FAILED", "INTERNAL_ERROR"): "0+2x9"}, {9: False}),
    ("JobdriRunsFailing", {GOOD: "0+8x9", RUNS("FAILED", "INPUT_NO_COMPANY"): "0+8x9"}, {9: False}),
    ("JobdriRunsFailing", {RUNS("FAILED", "INTERNAL_ERROR"): "0 1x8"}, {9: False}),
    ("JobdriProviderRefusesAccount", {REFUSED_KEY: "_x5 1x30 2x5"}, {4: False, 6: True, 30: False, 38: True}),
    ("JobdriProviderRefusesAccount", {REFUSED_KEY: "1x30 stale _x20 1x5"}, {54: False}),  # a gap in the scrapes
    ("JobdriCircuitOpen", {'jobdri_llm_circuit_open{model="m"}': "0 1 0 1 1 0"}, {1: False, 4: True, 5: False}),
    ("JobdriResultsUndelivered", {"worker_recovery_spool_pending": "2x7 0"}, {3: False, 6: True, 8: False}),
    ("JobdriDeadLetters", {'jobdri_dead_letters{task_type="analysis"}': "7x4 8x30"}, {4: False, 6: True, 25: False}),
    ("JobdriResultFiltered", {ITEMS("filtered"): "_x5 1x90 2x5"}, {4: False, 6: True, 80: False, 98: True}),
    ("JobdriResultFiltered", {ITEMS("filtered"): "0x9", ITEMS("conflict"): "0+1x9"}, {9: False}),
    ("JobdriOutboxStuck", {'jobdri_outbox_oldest_age_seconds{status="PENDING"}': "0+60x5"}, {2: False, 5: True}),
    ("JobdriOutboxStuck", {'jobdri_outbox_oldest_age_seconds{status="FAILED"}': "0+60x5"}, {5: False}),
    ("JobdriOutboxFailed", {'jobdri_outbox_backlog{status="FAILED"}': "0 1 0"}, {0: False, 1: True, 2: False}),
    ("JobdriMonitorDown", {'up{job="flower"}': "0x7 1"}, {3: False, 6: True, 8: False}),
]


def as_promtool_test(alert, series, expected):
    firing = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})'
    return {
        "name": alert,
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": firing, "eval_time": f"{minute}m", "exp_samples": [{"labels": "{}", "value": 1}] * fires}
            for minute, fires in expected.items()
        ],
    }


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    suite = {"rule_files": [str(checkout.PROMETHEUS / "alerts.yml")], "tests": [as_promtool_test(*c) for c in CASES]}
    (tmp_path / "suite.yml").write_text(yaml.safe_dump(suite))

    tested = run(
        find_program("promtool"), "test", "rules", "suite.yml", folder=tmp_path, environment=environment_with()
    )

    assert tested.returncode == 0, tested.stdout + tested.stderr
    assert {alert for alert, _, expected in CASES if any(expected.values())} == set(checkout.alerts())
