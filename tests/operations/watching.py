"""What an operator sees of a running worker."""

import json
import re
import urllib.error
import urllib.request

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import wait_until

LOG_FIELDS = set(
    re.findall(
        r"\w+",
        """timestamp level logger_name event errorCode requestId taskId messageId taskType userId workerId retryCount
        queueLatencyMillis logType latencyMs taskProcessingLatencyMs contextFetchLatencyMs candidateFetchLatencyMs
        resultStoreLatencyMs finalizeDeliveryLatencyMs completeDeliveryLatencyMs""",
    )
)


def get(url):
    """The status and text of the answer; 0 while nothing listens."""
    try:
        with urllib.request.urlopen(url, timeout=5) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


def wait_healthy(worker):
    wait_until(lambda: get(f"{worker.url}/health")[0] == 200 or not worker.running, 60, "health", interval=0.1)
    assert worker.running
    return worker


def scrape(worker):
    status, text = get(f"{worker.url}/metrics")
    assert status == 200
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def total(samples, name, **labels):
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def child(worker, role):
    """The process of `jobdri up` for `web`, `spring` or `model`."""
    return next(each for each in psutil.Process(worker.pid).children() if each.cmdline()[-1:] == [role])


def assert_log_is_json(worker):
    lines = worker.output().split("\n")[:-1]
    assert [line for line in lines if not line.startswith("{")] == []
    assert lines
    for fields in map(json.loads, lines):
        assert fields.keys() >= LOG_FIELDS, fields
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", fields["timestamp"])
        assert re.fullmatch(r".+:\d+", fields["workerId"])
        assert fields["logType"] == "worker" and fields["event"] and fields["level"]


def output_of(done, status=0):
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def error_of(done):
    """The one line of a command that failed."""
    assert done.returncode != 0 and not done.stdout, done
    [line] = done.stderr.splitlines()
    assert line.startswith("Error: ")
    return line
