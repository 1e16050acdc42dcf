"""What `/health`, `/metrics` and the log do while things break. The worker's trace collector is dead throughout."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.operations.watching import assert_log_is_json, child, get, scrape, total, wait_healthy
from tests.support import samples
from tests.support.processes import wait_until
from tests.support.provider import asks_for
from tests.support.stack import Stack

PROMISED_S = 10


@pytest.fixture(scope="module")
def started(servers):
    with Stack(servers) as stack:
        dead = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{stack.new_port()}", "OTEL_BSP_SCHEDULE_DELAY": 200}
        yield stack, stack.up(**dead)


@pytest.fixture
def stack(started, servers):
    """After whatever a test has done, the worker recovers, finishes a job and has logged nothing but JSON."""
    stack, worker = started
    wait_healthy(worker)
    yield stack
    servers.rabbitmq(), servers.postgresql()
    wait_healthy(worker)
    finish_a_job(stack)
    assert_log_is_json(worker)
    assert "jobdri-test" not in worker.output() and ":guest@" not in worker.output()


@pytest.fixture
def worker(started):
    return started[1]


def finish_a_job(stack):
    task = stack.spring.posting(samples.posting(len(stack.spring.tasks)).text)
    stack.publish(task)
    stack.wait_for(task)
    assert task.status == "SUCCEEDED"


def metrics_folder(worker):
    return Path(child(worker, "web").environ()["PROMETHEUS_MULTIPROC_DIR"])


def assert_reported(worker, *parts):
    def named():
        assert get(f"{worker.url}/live")[0] == 200
        status, text = get(f"{worker.url}/health")
        return status == 503 and json.loads(text)["problems"].keys() >= set(parts) and json.loads(text)["problems"]

    return wait_until(named, PROMISED_S, f"/health to name {parts}", interval=0.1)


def test_counts_outlive_a_killed_consumer_and_gauges_do_not(stack, worker):
    finish_a_job(stack)
    calls = total(scrape(worker), "llm_request_duration_seconds_count")
    held = stack.provider.fault(hold=True)
    stack.publish(task := stack.spring.posting(samples.posting("held").text))
    wait_until(lambda: held.calls)
    task.cancel()
    assert total(scrape(worker), "worker_task_inflight") == 1

    child(worker, "model").kill()
    assert list(assert_reported(worker, "consumers")) == ["consumers"]
    stack.provider.clear_faults()
    child(worker, "web").kill()
    wait_until(lambda: len(worker.events("worker.child.replaced")) == 2)
    after = scrape(wait_healthy(worker))
    assert total(after, "llm_request_duration_seconds_count") == calls > 0
    assert total(after, "worker_task_inflight") == 0
    assert total(after, "worker_task_concurrency_limit", task_type="analysis") == 200
    asked = len(stack.provider.requests)
    finish_a_job(stack)
    calls += len(stack.provider.requests) - asked
    assert total(scrape(worker), "llm_request_duration_seconds_count") == calls


def test_files_of_long_gone_processes_are_cleared_away_and_no_count_falls(stack, worker):
    finish_a_job(stack)
    folder = metrics_folder(worker)
    for path in list(folder.glob(f"*-{child(worker, 'model').pid}.db")):
        for gone in ("gone-1", "gone-2"):
            shutil.copy(path, folder / f"{path.name.rpartition('_')[0]}_{gone}.db")

    def counts():
        return {(each.name, str(each.labels)): each.value for each in scrape(worker) if "llm_" in each.name}

    before = counts()
    for path in folder.glob("*gone*"):
        os.utime(path, (0, 0))
    assert counts() == pytest.approx(before)
    assert list(folder.glob("*gone*")) == [] and (folder / "histogram_archive.db").exists()
    assert counts() == pytest.approx(before)


def test_an_open_circuit_pacing_and_items_left_out_are_measured(stack, worker):
    stack.provider.edit = lambda _, got: got | {"requiredSkills": ["Fortran"]} if "requiredSkills" in got else None
    stack.provider.fail(503)
    tasks = [stack.spring.posting(samples.posting(f"outage {number}").text) for number in range(5)]
    stack.publish(*tasks)
    wait_until(lambda: total(scrape(worker), "jobdri_llm_circuit_open", model="gpt-4o-mini") == 1)
    stack.provider.clear_faults()
    stack.provider.fail(429, retry_after=2, times=1, when=asks_for("ChoiceReply"))
    stack.wait_for(*tasks)
    stack.provider.edit = None
    wait_until(lambda: total(scrape(worker), "jobdri_llm_circuit_open") == 0)
    assert total(scrape(worker), "jobdri_llm_pacing_delay_seconds_sum", model="gpt-4o-mini") > 0
    assert total(scrape(worker), "jobdri_result_items_total", task_type="jobposting", action="left_out") >= 5


def test_a_frozen_consumer_is_reported(stack, worker):
    frozen = child(worker, "spring")
    frozen.suspend()
    try:
        assert list(assert_reported(worker, "consumers")) == ["consumers"]
    finally:
        frozen.resume()


def test_a_frozen_broker_and_database_are_reported(stack, worker):
    with stack.rabbitmq.host.frozen(), stack.postgresql.host.frozen():
        assert_reported(worker, "broker", "database")
        assert total(scrape(worker), "jobdri_healthy", part="database") == 0


def test_a_killed_database_and_broker_are_reported(stack, worker):
    stack.postgresql.kill()
    assert list(assert_reported(worker, "database")) == ["database"]
    stack.rabbitmq.kill()
    assert_reported(worker, "database", "broker")
    assert total(scrape(worker), "jobdri_healthy", part="broker") == 0


def test_a_damaged_deleted_or_unwritable_metrics_folder_fails_nothing(stack, worker):
    folder = metrics_folder(worker)
    (folder / "counter_empty.db").touch()
    (folder / "histogram_damaged.db").write_bytes(b"\xff" * 64)
    assert total(scrape(worker), "worker_task_concurrency_limit") == 400

    shutil.rmtree(folder, ignore_errors=True)
    finish_a_job(stack)
    wait_healthy(worker)

    def replace_with_a_file():  # which not even root can write into; the worker keeps making the folder again
        shutil.rmtree(folder, ignore_errors=True)
        folder.touch()
        return folder.is_file()

    wait_until(replace_with_a_file)
    replaced = len(worker.events("worker.consumer.started"))
    child(worker, "model").kill()
    wait_until(lambda: len(worker.events("worker.consumer.started")) > replaced or not worker.running)
    assert worker.running
    finish_a_job(stack)
    assert total(scrape(wait_healthy(worker)), "jobdri_healthy") == 3


def test_a_worker_that_starts_without_its_servers_is_live_and_logs_json(embedded_stack, dead_port):
    away = {"RABBITMQ_PORT": dead_port, "DATABASE_URL": f"postgresql://jobdri:s3cret@127.0.0.1:{dead_port}/runs"}
    worker = embedded_stack.start("jobdri", "up", RABBITMQ_PASSWORD="s3cret", **away)
    wait_until(lambda: get(f"{worker.url}/live")[0] and worker.events("worker.app.waiting"))
    assert_reported(worker, "broker", "database")
    causes = ("BROKER_UNAVAILABLE", "DATABASE_UNAVAILABLE")
    wait_until(lambda: all(worker.events("worker.chore.failed", errorCode=code) for code in causes))
    assert worker.stop() == 0
    assert_log_is_json(worker)
    assert "s3cret" not in worker.output()
