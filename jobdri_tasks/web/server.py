"""The web process."""

import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import uvicorn
from fastapi import FastAPI

from jobdri_tasks import tasks
from jobdri_tasks.background import Chore
from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import logs, metrics, pulse, tracing
from jobdri_tasks.review import upkeep
from jobdri_tasks.review.outbox import Relay
from jobdri_tasks.settings import Settings
from jobdri_tasks.web.app import add_operations, create_app
from jobdri_tasks.web.health import Watch
from jobdri_tasks.web.service import Service

_MEASURE_EVERY_S = 2
_PURGE_EVERY_S = 60


def _start(settings: Settings) -> FastAPI:
    """Waits for neither the database nor the broker."""
    db = Database.of(settings)
    relay = Relay(db, tasks.dispatch, settings.outbox_max_attempts)
    service = Service(settings, db, relay)
    app = create_app(service)
    add_operations(app, settings, Watch(settings, db))

    def start_chores() -> None:
        service.migrated()
        relay.start()
        Chore("review-purge", _PURGE_EVERY_S, partial(upkeep.purge, db, settings.retention_days))
        Chore("review-metrics", _MEASURE_EVERY_S, partial(upkeep.measure, db))

    threading.Thread(target=_until_done, args=[start_chores], name="review-start", daemon=True).start()
    return app


def _until_done(work: Callable[[], None]) -> None:
    while True:
        with suppress(Exception):  # `Watch` reports why the database cannot be used
            return work()
        time.sleep(0.5)


def serve(settings: Settings, listening: socket.socket) -> None:
    logs.configure(settings)
    tracing.configure(settings)
    home = pulse.folder(settings)
    pulse.beat(home)
    metrics.share(home)

    async def beat() -> None:
        pulse.beat(home)
        if pulse.is_orphaned():
            os.kill(os.getpid(), signal.SIGTERM)

    config = uvicorn.Config(
        _start(settings),
        log_config=None,
        access_log=False,  # a path can hold an applicant's link
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
        callback_notify=beat,
        timeout_notify=0,
    )
    # asyncio skips this for a socket that it did not open. Each answer on a kept connection would then wait 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logs.info("worker.app.startup", address=f"{settings.host}:{settings.port}")
    gc.freeze()
    signal.signal(signal.SIGTERM, lambda *_: tracing.flush())  # uvicorn raises the signal again once it has stopped
    signal.signal(signal.SIGINT, lambda *_: tracing.flush())
    uvicorn.Server(config).run([listening])
