"""`jobdri up`: runs the web process and the workers, and replaces one that dies or stops making progress."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from jobdri_tasks.broker.sole_use import SoleUse
from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.observe import logs, pulse
from jobdri_tasks.process import tuning
from jobdri_tasks.settings import Settings, SettingsError

STOP_INTAKE = signal.SIGUSR2  # tells a worker to leave Spring's queues alone, and go on with the rest
_STUCK_AFTER_S = 20
_START_UP_S = 60
_RESTART_EVERY_S = 2


@dataclass
class Child:
    arguments: tuple[str, ...]
    home: Path
    variables: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    _beat_at: float = 0
    _stuck_at: float = 0

    @property
    def is_alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def keep_running(self) -> None:
        if self.process and self.is_alive and self._is_stuck(self.process.pid):
            logs.error("worker.child.stuck", role=self.arguments[-1])
            self.process.kill()
            self.process.wait()
        if self.is_alive or time.time() - self.started_at < _RESTART_EVERY_S:
            return
        if self.process:
            if self.process.returncode == SettingsError.EXIT_STATUS:
                raise SystemExit(SettingsError.EXIT_STATUS)
            logs.error("worker.child.replaced", role=self.arguments[-1], status=self.process.returncode)
            with suppress(OSError):
                pulse.file(self.home, self.process.pid).unlink()
        env = os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(self.home), pulse.SUPERVISOR_VARIABLE: str(os.getpid())}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "jobdri_tasks", *self.arguments], env=env | self.variables
        )
        self.started_at, self._beat_at, self._stuck_at = time.time(), 0, time.monotonic() + _START_UP_S

    def _is_stuck(self, pid: int) -> bool:
        try:
            beat_at = pulse.file(self.home, pid).stat().st_mtime
        except OSError:  # without a folder to write in, no child can show a pulse, and none is to blame
            beat_at = self._beat_at if self.home.is_dir() and os.access(self.home, os.W_OK) else time.time()
        if beat_at != self._beat_at:
            self._beat_at, self._stuck_at = beat_at, time.monotonic() + _STUCK_AFTER_S
        return time.monotonic() > self._stuck_at


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._stop_requests = settings, 0

    def run(self) -> None:
        logs.configure(self._settings)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        topology = Topology(self._settings)
        sole_use = SoleUse(self._settings, topology) if self._settings.is_embedded else None
        with tempfile.TemporaryDirectory(prefix="jobdri-", ignore_cleanup_errors=True) as folder:
            web = Child(("web",), Path(folder))
            workers = [
                Child(("worker", role), Path(folder), variables)
                for role, variables in zip(topology.roles, tuning.cores(len(topology.roles)), strict=True)
            ]
            try:
                while not self._stop_requests:
                    web.keep_running()
                    if sole_use and sole_use.is_taken:
                        self._stop(workers)
                    elif sole_use is None or sole_use.is_ours:
                        for worker in workers:
                            worker.keep_running()
                    time.sleep(0.1)
            finally:
                self._stop([web, *workers])

    def _on_signal(self, *_: object) -> None:
        self._stop_requests += 1

    def _stop(self, children: list[Child]) -> None:
        """The last child, which asks the model, drains first, so that the others can still deliver its results."""
        deadline = time.monotonic() + self._settings.worker_drain_seconds + 4
        *others, last = children
        for child in others:
            if child.process and child.arguments[0] == "worker":
                child.process.send_signal(STOP_INTAKE)
        for group in ([last], others):
            running = [child.process for child in group if child.process]
            for process in running:
                process.terminate()
            # A second signal to the supervisor ends the wait.
            while any(child.is_alive for child in group) and time.monotonic() < deadline and self._stop_requests < 2:
                time.sleep(0.05)
            for process in running:
                process.kill()
                process.wait()
        for child in children:
            child.process = None
