"""The compose files, as `docker-compose config` resolves them. No container is started."""

import re
import shutil

import pytest
import yaml

from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.settings import Settings
from tests.deployment.checkout import PROMETHEUS, ROOT
from tests.support.hosts import find_program
from tests.support.stack import environment_with, run

EXAMPLE = (ROOT / "config/env.example").read_text()
SHARED = ["OPENAI_API_KEY", "RABBITMQ_USERNAME", "RABBITMQ_PASSWORD"]
REQUIRED = {
    "stack.yml": [*SHARED, "POSTGRES_PASSWORD", "FLOWER_PASSWORD", "GRAFANA_PASSWORD"],
    "worker.yml": [*SHARED, "APP_WORKER_INTERNAL_API_KEY", "RABBITMQ_HOST", "BACKEND_NETWORK"],
}


def config(folder, file, without=None):
    """As an operator would: the example's settings, with the blanks filled in."""
    shutil.copytree(ROOT / "compose", folder / "compose", dirs_exist_ok=True)
    filled = "".join(f"{name}=given-{name}\n" for name in REQUIRED[file] if name != without)
    (folder / ".env").write_text(f"{EXAMPLE}HOST=127.0.0.1\n{filled}")
    command = find_program("docker-compose"), "--env-file", ".env", "-f", f"compose/{file}", "config"
    return run(*command, folder=folder, environment=environment_with())


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    resolved = {file: config(tmp_path_factory.mktemp("compose"), file) for file in REQUIRED}
    assert [finished.stderr for finished in resolved.values() if finished.returncode] == []
    return {file: yaml.safe_load(finished.stdout)["services"] for file, finished in resolved.items()}


def field(entry, name, position):
    """Of a port or a volume, which Compose 1 prints as `a:b:c` and later versions as a mapping."""
    return entry.split(":")[position] if isinstance(entry, str) else entry.get(name)


@pytest.mark.parametrize("file", REQUIRED)
def test_no_secret_has_a_default(tmp_path, file):
    refused = config(tmp_path, file, without="RABBITMQ_PASSWORD")
    uses = re.findall(r"\$\{(\w+)(:\?)?", (ROOT / "compose" / file).read_text())

    assert refused.returncode and "RABBITMQ_PASSWORD" in refused.stderr
    assert {name for name, is_required in uses if is_required} == set(REQUIRED[file])
    assert not [name for name, is_required in uses if not is_required and re.search("PASSWORD|KEY", name)]


@pytest.mark.parametrize("file", REQUIRED)
def test_ports_are_published_on_loopback_and_no_command_holds_a_secret(services, file):
    everything = services[file].values()
    ports = [port for service in everything for port in service.get("ports", ())]

    assert {field(port, "host_ip", 0) for port in ports} == {"127.0.0.1"}
    assert "given-" not in str([[s.get(key) for key in ("command", "entrypoint", "healthcheck")] for s in everything])


def test_the_containers_listen_on_every_interface_whatever_dotenv_says(services):
    assert services["worker.yml"]["worker"]["environment"]["HOST"] == "0.0.0.0"
    assert services["stack.yml"]["web"]["environment"]["HOST"] == "0.0.0.0"


def test_each_queue_has_one_worker_that_shares_its_metrics_with_web_and_has_time_to_drain(services):
    stack, settings = services["stack.yml"], Settings()
    workers = [service for service in stack.values() if "/opt/jobdri/workers/worker" in (service.get("command") or ())]

    assert sorted(worker["command"][1] for worker in workers) == sorted(Topology(settings).consumed)
    for service in [*workers, stack["web"]]:
        volumes = {field(volume, "target", 1): field(volume, "source", 0) for volume in service["volumes"]}
        assert service["environment"]["PROMETHEUS_MULTIPROC_DIR"] == "/app/.jobdri/metrics"
        assert volumes["/app/.jobdri"] == "data"
        assert service["stop_grace_period"] in ("1m", "1m0s", "60s") and settings.worker_drain_seconds < 55


def test_prometheus_scrapes_services_of_the_stack_with_flowers_login(services):
    stack = services["stack.yml"]
    jobs = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    by_host = {job["static_configs"][0]["targets"][0].partition(":")[0]: job for job in jobs}
    login = f"{by_host['flower']['basic_auth']['username']}:{stack['prometheus']['environment']['FLOWER_PASSWORD']}"

    assert set(by_host) <= set(stack)
    assert stack["flower"]["environment"]["FLOWER_BASIC_AUTH"] == login


def test_the_image_copies_only_files_that_exist_and_that_dockerignore_lets_through():
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "compose/Dockerfile").read_text(), re.MULTILINE)

    assert sorted(" ".join(copies).split()) == sorted(allowed)
    assert [name for name in allowed if not (ROOT / name).exists()] == []


def test_the_example_lists_every_setting_with_its_real_default():
    lines = re.findall(r"^(?:# )?([A-Z_]+)='?(.*?)'?$", EXAMPLE, re.MULTILINE)
    listed = {name.lower(): value for name, value in lines}
    example = Settings.model_validate({name: value for name, value in listed.items() if value})
    defaults = {name: value for name, value in Settings() if value is not None}

    assert set(Settings.model_fields) - set(listed) == set()
    assert {name: getattr(example, name) for name in defaults} == defaults
