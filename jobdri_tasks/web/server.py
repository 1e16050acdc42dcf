"""The web process."""

import gc
import os
import signal
import socket

import uvicorn

from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import logs, metrics, pulse, tracing
from jobdri_tasks.settings import Settings
from jobdri_tasks.web.app import create_app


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
        create_app(settings, Database.of(settings)),
        log_config=None,
        access_log=False,  # a path can hold an applicant's link
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
        callback_notify=beat,
        timeout_notify=0,
    )
    logs.info("worker.app.startup", address=f"{settings.host}:{settings.port}")
    gc.freeze()
    signal.signal(signal.SIGTERM, lambda *_: tracing.flush())  # uvicorn raises the signal again once it has stopped
    signal.signal(signal.SIGINT, lambda *_: tracing.flush())
    uvicorn.Server(config).run([listening])
