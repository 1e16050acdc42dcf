"""Keeps two workers with a SQLite file each off one broker, where neither would know the other's runs."""

import time
from contextlib import suppress

from amqp.exceptions import ResourceLocked

from jobdri_tasks.background import Chore
from jobdri_tasks.broker.topology import Topology, connection
from jobdri_tasks.observe import logs
from jobdri_tasks.settings import Settings

_WHY = "another worker without DATABASE_URL is using this broker; replicas need PostgreSQL. Waiting for it to stop"
_HEARTBEAT_S = 10


class SoleUse:
    """Holds an exclusive queue, which the broker frees when the holder's connection ends."""

    def __init__(self, settings: Settings, topology: Topology) -> None:
        self._settings, self._queue = settings, f"{topology.prefix}.embedded.lock"
        self.is_ours = self.is_taken = False  # neither, until the broker has answered
        Chore("broker-lock", 0.5, self._hold)

    def _hold(self) -> None:
        with connection(self._settings, heartbeat=_HEARTBEAT_S) as broker:
            try:
                broker.default_channel.queue_declare(self._queue, exclusive=True)
            except ResourceLocked:
                if not self.is_taken:
                    logs.warning("worker.app.waiting", errorCode="BROKER_IN_USE", message=_WHY)
                self.is_ours, self.is_taken = False, True
                time.sleep(0.5)
                return
            self.is_ours, self.is_taken = True, False
            while True:
                with suppress(TimeoutError):
                    broker.drain_events(timeout=1)
                broker.heartbeat_check()
