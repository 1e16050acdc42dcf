"""The Procfile's processes, set up through `.env` alone and scraped by Prometheus while jobs succeed and fail."""

import math
import re
import uuid
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import pytest
import requests
import yaml

from jobdri_tasks.db.database import Database
from jobdri_tasks.review import keys
from tests.deployment import checkout
from tests.support import provider, samples, spring
from tests.support.hosts import find_program
from tests.support.processes import wait_until
from tests.support.stack import Stack

LOGIN = ("operator", "flower-4be1c07d")
APPLICANT = "해오름별빛누리"
SELECTOR = re.compile(r"\b(?:up\b|(?:jobdri|worker)_\w+)(?:\{[^}]*\})?")


class Deployment:
    def __init__(self, stack):
        self.stack = stack
        self.ports = {"web": stack.port} | {name: stack.new_port() for name in ("flower", "exporter", "prometheus")}
        self._start_prometheus()
        self._start_procfile()
        assert not self.unanswered(["count(up == 1) == 3"]), self.get("prometheus", "/api/v1/targets").text
        wait_until(lambda: self.query("min(jobdri_healthy) == 1"), 60, interval=0.2)

    def _start_procfile(self):
        stack = self.stack
        settings = stack.environment | {
            "FLOWER_PORT": self.ports["flower"],
            "FLOWER_BASIC_AUTH": ":".join(LOGIN),
            "FLOWER_BROKER_API": f"http://127.0.0.1:{stack.new_port()}/api/",  # or it tries this machine's port 15672
            "CE_PORT": self.ports["exporter"],
        }
        (stack.folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))
        shared = dict.fromkeys(stack.environment) | {"PROMETHEUS_MULTIPROC_DIR": stack.new_folder()}
        self.processes = {
            # A Procfile runner gives every process a PORT of its own.
            name: stack.start(*command, **shared | {"PORT": stack.port if name == "web" else stack.new_port()})
            for name, command in checkout.procfile().items()
        }

    def _start_prometheus(self):
        """With the shipped configuration, but for addresses and intervals."""
        folder = self.stack.new_folder()
        (folder / "password").write_text(f"{LOGIN[1]}\n")
        config = yaml.safe_load((checkout.PROMETHEUS / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(checkout.PROMETHEUS / name) for name in config["rule_files"]]
        for job in config["scrape_configs"]:
            service = job["static_configs"][0]["targets"][0].partition(":")[0]
            job["static_configs"] = [{"targets": [f"127.0.0.1:{self.ports[service]}"]}]
            if service == "exporter":  # each scrape waits two seconds for the workers' replies
                job |= {"scrape_interval": "3s", "scrape_timeout": "3s"}
            if "basic_auth" in job:
                job["basic_auth"]["password_file"] = str(folder / "password")
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        address = f"--web.listen-address=127.0.0.1:{self.ports['prometheus']}"
        flags = "--config.file=prometheus.yml", "--storage.tsdb.path=data", address
        self.stack.start(find_program("prometheus"), *flags, folder=folder)
        wait_until(self._is_prometheus_ready, interval=0.1)

    def _is_prometheus_ready(self):
        try:
            return self.get("prometheus", "/-/ready").ok
        except requests.ConnectionError:
            return False

    def get(self, service, path, **options):
        return requests.get(f"http://127.0.0.1:{self.ports[service]}{path}", timeout=30, **options)

    def query(self, expression):
        answer = self.get("prometheus", "/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", (expression, answer)
        return [series for series in answer["data"]["result"] if not math.isnan(float(series["value"][1]))]

    def unanswered(self, expressions):
        """Those of the expressions that give no number, even after a few more scrapes."""
        left = set(expressions)

        def ask_again():
            if ended := [process for process in self.processes.values() if not process.running]:
                pytest.fail(f"{ended[0].command} exited:\n{ended[0].output()[-4000:]}")
            left.difference_update([expression for expression in left if self.query(expression)])
            return not left

        try:
            wait_until(ask_again, 30, interval=0.5)
        except AssertionError:
            return sorted(left)
        return []

    def flower_tasks(self):
        return list(self.get("flower", "/api/tasks", auth=LOGIN).json().values())


def run_jobs(stack, seed):
    """Successes, a retry, a duplicate, stored replies, a bad item and a failure. Returns Spring's tasks."""

    def finish(task, **options):
        stack.publish(task, **options)
        stack.wait_for(task)
        return task

    letter = samples.letter(seed)
    letter["questions"][0]["answer"] += f" 저는 {APPLICANT} 동아리를 이끌었습니다."
    stack.provider.fail(500, times=1)
    stack.provider.edit = cite_a_missing_line
    analysis = finish(stack.spring.analysis(letter))
    stack.publish(analysis)  # a duplicate
    finish(stack.spring.analysis(letter), celery=True)  # answered from stored replies
    posting = finish(stack.spring.posting(f"{samples.posting(seed).text}\n{APPLICANT} 우대"))
    stack.provider.fail(404)
    failed = finish(stack.spring.posting(f"{samples.posting(seed + 100).text}\n{APPLICANT} 우대"))
    stack.provider.clear_faults()
    assert [task.status for task in (analysis, posting, failed)] == ["SUCCEEDED", "SUCCEEDED", "FAILED"]
    return SimpleNamespace(analysis=analysis, posting=posting, failed=failed)


def cite_a_missing_line(request, reply):
    if provider.reply_name(request) == "OverallReply":
        reply["keyStrengths"][0]["quote"] = 9999


def meet_the_rate_limit(deployment):
    """A job has to wait if it arrives during the pause that another was told to take, which a busy machine can miss."""
    stack = deployment.stack

    def waits():
        return re.findall("^jobdri_llm_pacing_delay_seconds_count.*", deployment.get("web", "/metrics").text, re.M)

    def has_waited():
        refusal = stack.provider.fail(429, retry_after=1, times=1)
        stack.publish(stack.spring.posting(samples.posting(1000 + len(stack.spring.tasks)).text))
        wait_until(lambda: refusal.calls)
        stack.publish(stack.spring.posting(samples.posting(1000 + len(stack.spring.tasks)).text))
        stack.wait_for()
        return waits() != before

    before = waits()
    wait_until(has_waited, 60)


def call_the_api(deployment, key, seed):
    """A run, an invalid request and a link that does not exist."""
    url, headers = f"{deployment.stack.url}/api/v1/ai-runs", {"Authorization": f"Bearer {key}"}
    for text, status in ((samples.posting(seed).text, 202), ("", 422)):
        body = {"type": "JOB_POSTING_INGEST", "input": {"rawText": text}}
        answer = requests.post(url, json=body, headers=headers | {"Idempotency-Key": str(uuid.uuid4())}, timeout=30)
        assert answer.status_code == status, answer.text
    assert not deployment.get("web", "/w/unknown").ok
    wait_until(lambda: {run["status"] for run in requests.get(url, headers=headers).json()["items"]} == {"SUCCEEDED"})


@pytest.fixture(scope="module")
def deployment(servers):
    with Stack(servers) as stack:
        deployment = Deployment(stack)
        db = Database(stack.database_url)
        _, key = keys.create(db, "잡드리", keys.Role.ADMIN, "test")
        db.engine.dispose()
        for turn in (1, 2):  # a rate needs a sample from before the events
            meet_the_rate_limit(deployment)
            call_the_api(deployment, key, seed=500 + turn)
            deployment.jobs = run_jobs(stack, seed=turn)
            failures = 'sum(jobdri_runs_total{status="FAILED"})', 'sum(flower_events_total{type="task-failed"})'
            assert not deployment.unanswered(f"{count} == {turn}" for count in failures)
        yield deployment


def test_every_dashboard_query_gives_a_number(deployment):
    assert deployment.unanswered(checkout.dashboard_queries()) == []


def test_alert_rules_select_series_that_exist(deployment):
    selectors = {found for rule in checkout.alerts().values() for found in SELECTOR.findall(rule["expr"])}
    # No reply can cause a filtered item: it takes a fault in the worker.
    selectors.remove('jobdri_result_items_total{item="filtered"}')

    assert len(selectors) > 10
    assert deployment.unanswered(selectors) == []


def test_an_unknown_model_and_its_dead_letter_fire_their_alerts_and_no_other(deployment):
    expected = {"JobdriProviderRefusesAccount", "JobdriDeadLetters"}

    assert deployment.unanswered(f'ALERTS{{alertname="{name}", alertstate="firing"}}' for name in expected) == []
    assert {series["metric"]["alertname"] for series in deployment.query('ALERTS{alertstate="firing"}')} == expected
    (group,) = deployment.get("prometheus", "/api/v1/rules").json()["data"]["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(checkout.alerts(), "ok")


def test_metrics_of_web_cover_both_workers_and_nothing_else(deployment):
    runs = len(deployment.stack.spring.tasks) + 2  # and those of the HTTP API

    assert deployment.unanswered([f"sum(jobdri_runs_total) == {runs}", "sum(jobdri_llm_tokens_total) > 0"]) == []
    assert not re.search("^(flower|celery)_", deployment.get("web", "/metrics").text, re.MULTILINE)


def test_flower_shows_each_step_of_a_plain_json_job(deployment):
    def steps(job):
        tasks = deployment.flower_tasks()
        run = next((task["args"] for task in tasks if task["uuid"] == job.message["messageId"]), None)
        return {task["name"].rpartition(".")[2]: task["state"] for task in tasks if task["args"] == run}

    jobs = deployment.jobs
    wait_until(lambda: steps(jobs.failed).get("deliver") in ("SUCCESS", "FAILURE"), interval=0.1)

    assert steps(jobs.analysis) == dict.fromkeys(["execute", "analyse", "deliver"], "SUCCESS")
    assert steps(jobs.posting) == dict.fromkeys(["ingest", "extract", "classify", "generate", "deliver"], "SUCCESS")
    assert steps(jobs.failed) == {"ingest": "SUCCESS", "extract": "FAILURE", "deliver": "SUCCESS"}
    assert any("AI_RUNTIME_UNKNOWN_MODEL" in (task["exception"] or "") for task in deployment.flower_tasks())


@pytest.mark.parametrize("path", ["/", "/tasks", "/broker", "/api/tasks", "/metrics"])
def test_flower_asks_for_its_login(deployment, path):
    assert deployment.get("flower", path).status_code == 401
    assert deployment.get("flower", path, auth=(LOGIN[0], "wrong")).status_code == 401


def test_no_page_or_log_shows_a_secret_or_an_applicants_text(deployment):
    workers = deployment.get("flower", "/api/workers?refresh=1", auth=LOGIN).json()
    paths = ["/api/workers", "/api/tasks", "/broker", "/metrics", *(f"/worker/{quote(name)}" for name in workers)]
    paths += [f"/task/{task['uuid']}" for task in deployment.flower_tasks()]
    pages = [deployment.get("flower", path, auth=LOGIN) for path in paths]
    shown = "".join([*(page.text for page in pages), *(process.output() for process in deployment.processes.values())])

    assert len(workers) == 2 and all(page.ok for page in pages) and "broker_url" in shown
    for hidden in (*secrets(deployment.stack), APPLICANT, APPLICANT.encode("unicode_escape").decode()):
        assert hidden not in shown


def test_launchers_stay_on_loopback_and_keep_secrets_off_the_command_line(deployment):
    processes = {name: psutil.Process(process.pid) for name, process in deployment.processes.items()}
    listening = {
        (name, *socket.laddr)
        for name, process in processes.items()
        for socket in process.net_connections()
        if socket.status == "LISTEN"
    }
    commands = " ".join(word for process in processes.values() for word in process.cmdline())

    assert listening == {(name, "127.0.0.1", deployment.ports[name]) for name in ("web", "flower", "exporter")}
    assert not [secret for secret in secrets(deployment.stack) if secret in commands]
    assert "OPENAI_API_KEY" not in processes["exporter"].environ()


def test_the_exporter_outlasts_a_missing_broker_without_printing_its_password(embedded_stack):
    stack = embedded_stack
    settings = {"RABBITMQ_PORT": stack.new_port(), "RABBITMQ_PASSWORD": "pw7f3a9c", "CE_PORT": stack.new_port()}
    exporter = stack.start(*checkout.procfile()["exporter"], **settings)

    wait_until(lambda: "retrying in" in exporter.output() or not exporter.running, 60)

    assert exporter.running and "pw7f3a9c" not in exporter.output()


def secrets(stack):
    return f":{stack.rabbitmq.password}@", provider.API_KEY, spring.API_KEY, stack.database_url, LOGIN[1]
