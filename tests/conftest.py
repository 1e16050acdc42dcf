"""Fixtures for all tests. Servers start when a test first needs them, once per pytest process."""

import os
import re

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# The developer's own settings must never reach a test. They go before any test module is imported.
OWN_SETTINGS = re.compile(
    r"(OPENAI|RABBITMQ|SPRING|APP|WORKER|JOB_POSTING|CELERY|FLOWER|OTEL|PROMETHEUS|DATABASE|REDIS)_.*"
    r"|JOBDRI_(?!TEST_).*|PG[A-Z]+|HOST|PORT|LOG_LEVEL|DATA_DIR|RETENTION_DAYS|CATEGORIES_FILE|(HTTPS?|ALL)_PROXY",
    re.IGNORECASE,
)
for name in filter(OWN_SETTINGS.fullmatch, list(os.environ)):
    del os.environ[name]

LOG_TAIL_CHARS = 6000


@pytest.fixture(scope="session", autouse=True)
def _away_from_dotenv(tmp_path_factory):
    """Tests run in an empty folder, where the checkout's `.env` is not found."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(scope="session")
def servers():
    from tests.support.servers import Servers

    with Servers() as servers:
        yield servers


@pytest.fixture
def stack(servers):
    """RabbitMQ, PostgreSQL, Redis, Spring and OpenAI, for a worker that the test starts."""
    from tests.support.stack import Stack

    with Stack(servers) as stack:
        yield stack


@pytest.fixture
def embedded_stack(servers):
    """A stack without PostgreSQL and Redis."""
    from tests.support.stack import Stack

    with Stack(servers, embedded=True) as stack:
        yield stack


@pytest.fixture(params=["stack", "embedded_stack"], ids=["postgresql", "embedded"])
def any_stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spring():
    """A fake Spring alone. A stack has its own, `stack.spring`."""
    from tests.support.spring import Spring

    with Spring() as spring:
        yield spring


@pytest.fixture
def provider():
    """A fake OpenAI alone. A stack has its own, `stack.provider`."""
    from tests.support.provider import Provider

    with Provider() as provider:
        yield provider


@pytest.fixture
def postgresql_url(servers):
    server = servers.postgresql()
    database = server.new_database()
    yield server.url(database)
    server.drop_database(database)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind, spelled as an operator would set DATABASE_URL."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.sqlite3'}"
    return request.getfixturevalue("postgresql_url")


@pytest.fixture
def db(database_url):
    """A migrated database of each kind."""
    from jobdri_tasks.db import schema
    from jobdri_tasks.db.database import Database

    db = Database(database_url)
    schema.migrate(db)
    yield db
    db.engine.dispose()


@pytest.fixture
def redis_url(servers):
    server = servers.redis()
    return server.url(server.new_database())


@pytest.fixture
def jobdri(tmp_path):
    """Runs `jobdri ARGS` in `tmp_path`, with no server and no setting but the keyword arguments."""
    from tests.support.stack import environment_with, run

    def jobdri(*arguments, stdin="", timeout=60, **environment):
        merged = environment_with(environment)
        return run("jobdri", *arguments, folder=tmp_path, environment=merged, stdin=stdin, timeout=timeout)

    return jobdri


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Shows the end of each process's output beside a failure."""
    report = yield
    if report.failed and report.when == "call":
        stacks = {id(value): value for value in item.funcargs.values() if type(value).__name__ == "Stack"}
        for process in (process for stack in stacks.values() for process in stack.processes):
            report.sections.append((f"Output of {process.command}", process.output()[-LOG_TAIL_CHARS:]))
    return report
