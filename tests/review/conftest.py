"""The API and the engine in this process, on each database. Events and runs move only when a test calls `work`."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from jobdri_tasks.db.database import Database
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.review.entrance import ReviewEntrance
from jobdri_tasks.review.outbox import Relay
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.run import Source
from jobdri_tasks.settings import Settings
from jobdri_tasks.web.app import create_app
from jobdri_tasks.web.service import Service
from tests.review.client import Client
from tests.support.processes import LOOPBACK
from tests.support.provider import API_KEY, Provider


class Site:
    def __init__(self, database_url, cleanup):
        self.provider = cleanup.enter_context(Provider())
        self.settings = Settings(database_url=database_url, openai_base_url=self.provider.url, openai_api_key=API_KEY)
        self.db, self.started = Database.of(self.settings), []
        cleanup.callback(self.db.engine.dispose)
        self.relay = Relay(self.db, self.started.append, max_attempts=2)
        self.engine = Engine(self.settings, self.db, {Source.HTTP: ReviewEntrance(load_categories(None))})
        cleanup.callback(self.engine.models.close)
        self.service = Service(self.settings, self.db, self.relay)
        self.service.migrated()
        self.url = cleanup.enter_context(serving(create_app(self.service)))

    def work(self):
        self.relay.drain()
        while self.started:
            run = self.started.pop()
            step = run.step
            while step:
                step = self.engine.advance(run.id, step).step
        self.relay.drain()

    def client(self):
        return Client(self.url, self.db, work=self.work)


@contextmanager
def serving(app):
    with socket.create_server((LOOPBACK, 0)) as listening:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        yield f"http://{LOOPBACK}:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def _site(request, tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('site') / 'jobdri.db'}"
    if request.param == "postgresql":
        server = request.getfixturevalue("servers").postgresql()
        url = server.url(server.new_database())
    with ExitStack() as cleanup:
        yield Site(url, cleanup)


@pytest.fixture
def site(_site, request):
    if not _site.db.is_sqlite:  # another test may have stopped the server
        request.getfixturevalue("servers").postgresql()
        _site.db.engine.dispose()
    yield _site
    _site.provider.text = _site.provider.edit = None
    _site.work()


@pytest.fixture
def api(site):
    """The admin of a new company."""
    return site.client()
