import os

import pytest

from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.runs.run import Kind
from jobdri_tasks.settings import SettingsError, load


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_dotenv_is_read_as_editors_save_it(tmp_path, encoding):
    text = 'OPENAI_API_KEY=sk-abc \r\n# 운영 환경 설정입니다\r\nexport APP_NAME="잡드리 워커"\r\n'
    text += "PORT = 9000\r\nREDIS_URL=\r\n"
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    settings = load()
    assert (settings.openai_api_key, settings.app_name, settings.port) == ("sk-abc", "잡드리 워커", 9000)
    assert settings.redis_url is None


def test_the_environment_wins_over_dotenv(tmp_path):
    (tmp_path / ".env").write_text("PORT=9000\nHOST=0.0.0.0\n")
    os.environ["PORT"] = "9001"
    assert (load().port, load().host, load(port=9002).port) == (9001, "0.0.0.0", 9002)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RABBITMQ_PORT", "tcp://secret:5672"),
        ("WORKER_PREFETCH_COUNT", "-7"),
        ("DATABASE_URL", "mysql://user:secret@db/jobs"),
        ("DATABASE_URL", "postgresql://user:secret@db:port/jobs"),
        ("SPRING_API_BASE_URL", "secret:8080"),
        ("OPENAI_API_KEY", "secret\nkey"),
        ("OPENAI_TIMEOUT_SECONDS", "nan"),
        ("OPENAI_PRICES", "{secret"),
        ("JOB_POSTING_CLASSIFICATION_CONFIDENCE_THRESHOLD", "65"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_its_value(name, value):
    os.environ[name] = value
    with pytest.raises(SettingsError) as raised:
        load()
    line = str(raised.value)
    assert line.startswith(f"{name}: ") and "\n" not in line and value not in line and "secret" not in line


def test_only_a_worker_for_spring_needs_springs_key():
    with pytest.raises(SettingsError, match="APP_WORKER_INTERNAL_API_KEY and OPENAI_API_KEY"):
        load().require_keys()
    alone = load(spring_enabled=False, openai_api_key="sk-abc")
    alone.require_keys()
    assert Topology(alone).consumed == ["jobdri.api.steps"]


def test_a_password_survives_the_broker_url_and_stays_out_of_the_repr():
    from kombu import Connection

    settings = load(rabbitmq_password="p@ss/w:rd#1%", rabbitmq_vhost="a/b", rabbitmq_host="::1")
    broker = Connection(settings.broker_url)
    assert (broker.password, broker.virtual_host, broker.hostname) == ("p@ss/w:rd#1%", "a/b", "::1")
    assert "p@ss" not in f"{settings} {settings!r}"


def test_a_limit_per_job_type_falls_back_on_the_default_one():
    topology = Topology(load(worker_default_concurrency_limit=7, worker_analysis_concurrency_limit=3))
    assert [topology.slots[topology.steps[kind]] for kind in Kind] == [3, 7]


def test_deployments_with_their_own_spring_queues_share_no_queue():
    names = {
        f"app_worker_{kind}_{part}": f"staging.{kind}.{part}"
        for kind in ("analysis", "job_posting")
        for part in ("queue", "dlq")
    }
    ours, theirs = Topology(load()), Topology(load(**names))
    assert not {*ours.queues, *ours.waiting} & {*theirs.queues, *theirs.waiting}
