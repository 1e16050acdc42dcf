"""Each process touches a file while it makes progress. The supervisor, `/health` and `/metrics` read its age."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from jobdri_tasks.settings import Settings

SILENT_AFTER_S = 7
SUPERVISOR_VARIABLE = "JOBDRI_SUPERVISOR_PID"
_HOST = socket.gethostname().replace("_", "-")


def folder(settings: Settings) -> Path:
    """Holds the pulses and the metric files of the processes that one `/metrics` covers."""
    return Path(os.environ.get("PROMETHEUS_MULTIPROC_DIR") or settings.data_dir / "metrics").absolute()


def process_name(pid: int | None = None) -> str:
    return f"{_HOST}-{pid or os.getpid()}"


def file(home: Path, pid: int | None = None) -> Path:
    return home / f"pulse_{process_name(pid)}"


def beat(home: Path) -> None:
    with suppress(OSError):
        home.mkdir(parents=True, exist_ok=True)
        file(home).touch()


def ages_s(home: Path) -> dict[str, float]:
    """Seconds since each process last made progress, by its name."""
    ages = {}
    for path in home.glob("pulse_*"):
        with suppress(OSError):
            ages[path.name.removeprefix("pulse_")] = time.time() - path.stat().st_mtime
    return ages


def is_supervised() -> bool:
    return SUPERVISOR_VARIABLE in os.environ


def is_orphaned() -> bool:
    """Whether this process's `jobdri up` was killed without it."""
    return is_supervised() and os.environ[SUPERVISOR_VARIABLE] != str(os.getppid())
