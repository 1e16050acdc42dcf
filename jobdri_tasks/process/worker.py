"""The life of a worker process, whether `celery worker` or `jobdri worker` starts it."""

import gc
import os
import signal
import socket
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.apps import worker
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning, WorkerShutdown
from celery.worker import state

from jobdri_tasks import runtime
from jobdri_tasks.background import Chore
from jobdri_tasks.celery import app, settings, topology
from jobdri_tasks.observe import logs, metrics, pulse, tracing
from jobdri_tasks.process import chores, tuning
from jobdri_tasks.process.supervisor import STOP_INTAKE
from jobdri_tasks.settings import SettingsError

_LOOP_IS_STUCK_S = 3
_CLOSING_S = 3


class LoopWatch(bootsteps.StartStopStep):  # type: ignore[misc]
    """Notes each second that the consumer's event loop is turning, for as long as it is connected."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    turned_at: float | None = None

    def start(self, consumer: Any) -> None:
        self._tick()
        consumer.timer.call_repeatedly(1, self._tick)

    def stop(self, consumer: Any) -> None:
        LoopWatch.turned_at = None

    @staticmethod
    def _tick() -> None:
        LoopWatch.turned_at = time.monotonic()


app.steps["consumer"].add(LoopWatch)


def _keep_threads(options: dict[str, Any]) -> None:
    """Every message that is taken must get a thread at once, or intake would wait behind the model.

    So the pool is not the command line's to choose, and `--concurrency` lowers each queue's limit instead.
    """
    if isinstance(most := options.get("concurrency"), int):
        topology.slots = {queue: min(slots, most) for queue, slots in topology.slots.items()}
    for name in ("concurrency", "pool", "pool_cls", "autoscale", "prefetch_multiplier"):
        options.pop(name, None)


class Worker(worker.Worker):  # type: ignore[misc]
    _is_draining = False

    def __init__(self, hostname: str | None = None, queues: list[str] | None = None, **options: Any) -> None:
        queues = [name for name in queues or topology.consumed if name not in (options.get("exclude_queues") or ())]
        _keep_threads(options)
        try:
            settings.require_keys()
            if not queues:
                raise SettingsError("every queue is excluded")
            if unknown := set(queues) - set(topology.queues):
                raise SettingsError(f"no queue is named {unknown.pop()}; choose from {', '.join(topology.queues)}")
            self._start_up(queues)
        except SettingsError as error:
            error.exit()
        if hostname in (None, f"celery@{socket.gethostname()}"):  # two nodes of one name cannot both connect
            roles = [role for role, names in topology.roles.items() if set(names) == set(queues)]
            hostname = f"{(roles or queues)[0]}-{os.getpid()}@{socket.gethostname()}"
        options |= {"without_mingle": True, "without_gossip": True, "quiet": True}
        super().__init__(hostname=hostname, queues=queues, **options)

    def _start_up(self, queues: list[str]) -> None:
        tuning.for_many_threads()
        logs.configure(settings)
        tracing.configure(settings)
        for category in (SecurityWarning, CPendingDeprecationWarning):
            warnings.simplefilter("ignore", category)
        self._home = pulse.folder(settings)
        pulse.beat(self._home)
        metrics.share(self._home)
        engine = runtime.start(queues)
        Chore("pulse", 1, self._beat)
        chores.start(engine, queues)
        logs.info("worker.app.startup", queues=queues, database="sqlite" if settings.is_embedded else "postgresql")
        gc.freeze()  # what start-up loaded stays, so the collector need not keep walking it

    def _beat(self) -> None:
        """A worker that is reconnecting is making what progress it can. One whose loop has stalled is not."""
        if pulse.is_orphaned():
            os.kill(os.getpid(), signal.SIGTERM)
        if LoopWatch.turned_at is None or time.monotonic() - LoopWatch.turned_at < _LOOP_IS_STUCK_S:
            pulse.beat(self._home)

    def setup_logging(self, colorize: bool | None = None) -> bool:
        return True  # `_start_up` has, and Celery's own lines could hold a payload

    def install_platform_tweaks(self, worker: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, self._on_signal)
        signal.signal(STOP_INTAKE, lambda *_: self.consumer.stop_taking(topology.intake.values()))

    def _on_signal(self, *_: object) -> None:
        if not self._is_draining:
            self._is_draining = True
            threading.Thread(target=self._drain, name="drain", daemon=True).start()

    def _drain(self) -> None:
        """Celery's own shutdown stops the event loop first, and so loses the acknowledgements of what it waits for."""
        deadline = time.monotonic() + settings.worker_drain_seconds
        self.consumer.stop_taking(topology.queues)
        time.sleep(0.2)
        while state.reserved_requests and time.monotonic() < deadline:
            time.sleep(0.05)
        logs.info("worker.app.shutdown", unfinishedTasks=len(state.reserved_requests))
        tracing.flush()
        with suppress(OSError):
            pulse.file(self._home).unlink()
        if not state.reserved_requests:
            self.consumer.call_soon(self._close)
            time.sleep(_CLOSING_S)
        self._exit()

    def _close(self) -> None:
        """Runs on the event loop, after the acknowledgements that are queued there."""
        self.consumer._flush_events()
        raise WorkerShutdown(0)

    def on_stopped(self) -> None:
        super().on_stopped()
        self._exit()

    def _exit(self) -> None:
        """A thread cannot be cancelled, so none is waited for. The broker hands its message to the next worker."""
        logs.flush()
        os._exit(0 if self._is_draining else 1)
