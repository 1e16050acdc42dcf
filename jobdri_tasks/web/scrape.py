"""`/metrics`: what every process has recorded, with what the broker and the database say now."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, get_args

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.mmap_dict import MmapedDict
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.port import Operation
from jobdri_tasks.observe import metrics, pulse
from jobdri_tasks.runs.run import Kind, Source, Status
from jobdri_tasks.web.health import Watch

_ARCHIVE = "archive"
_ARCHIVE_AFTER_S = 86_400


class Scrape(Collector):
    def __init__(self, home: Path, watch: Watch) -> None:
        self._home, self._watch = home, watch
        _start_at_zero()

    def collect(self) -> Iterator[Metric]:
        yield from self._recorded()
        watch = self._watch
        yield GaugeMetricFamily(
            "worker_recovery_spool_pending", "Outcomes that Spring has yet to take", watch.undelivered
        )
        problems = watch.problems()
        healthy = GaugeMetricFamily("jobdri_healthy", "1 while that part passes /health", labels=["part"])
        for part in ("broker", "database", "consumers"):
            healthy.add_metric([part], part not in problems)
        yield healthy
        ready = GaugeMetricFamily("jobdri_queue_messages", "Messages waiting in a queue", labels=["queue"])
        dead = GaugeMetricFamily("jobdri_dead_letters", "Messages in a dead-letter queue", labels=["task_type"])
        kinds = {name: kind.label for kind, name in watch.topology.dead_letters.items()}
        for name, queue in ({} if "broker" in problems else watch.queues).items():
            (dead if name in kinds else ready).add_metric([kinds.get(name, name)], queue.messages)
        yield from (ready, dead)

    def _recorded(self) -> list[Metric]:
        """Scrapes take turns, so that none sees a count both in its own file and in the archive."""
        with suppress(OSError), ExitStack() as stack:
            folder = os.open(self._home, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
            ages_s = pulse.ages_s(self._home)
            for path in list(self._home.glob("*_*")):
                with suppress(Exception):
                    _archive_if_old(path, ages_s.get(_writer(path)))
            live = {name for name, age_s in ages_s.items() if age_s < pulse.SILENT_AFTER_S}
            # The counts of a process that is gone still count. Its gauges do not.
            paths = [p for p in self._home.glob("*.db") if _writer(p) in live or not p.name.startswith("gauge")]
            return _merged(list(map(str, paths)))
        return []


def _writer(path: Path) -> str:
    return path.name.removesuffix(".db").rpartition("_")[2]


def _archive_if_old(path: Path, pulse_age_s: float | None) -> None:
    """Clears away a long-gone process's file. Its counts are kept: Prometheus takes a sum that falls for a restart."""
    kind = path.name.partition("_")[0]
    age_s = time.time() - path.stat().st_mtime if pulse_age_s is None else pulse_age_s
    if age_s < _ARCHIVE_AFTER_S or _writer(path) == _ARCHIVE:
        return
    if kind in ("gauge", "pulse"):
        path.unlink()
    elif kind in ("counter", "histogram"):
        files: Any = MmapedDict  # which has no annotations
        counts = list(files.read_all_values_from_file(path))
        with closing(files(path.with_name(f"{kind}_{_ARCHIVE}.db"))) as archive:
            path.unlink()
            for key, count, *_ in counts:
                archive.write_value(key, archive.read_value(key)[0] + count, 0)


def _merged(files: list[str]) -> list[Metric]:
    """A file that is being made, has just gone or is damaged costs only its own figures."""
    try:
        return list(MultiProcessCollector.merge(files))  # type: ignore[no-untyped-call]
    except Exception:
        readable = [file for file in files if len(files) > 1 and _merged([file])]
        return _merged(readable) if len(readable) < len(files) else []


def _start_at_zero() -> None:
    """Prometheus sees no increase in a series that first appears at 1, so an alert would miss the first failure."""
    for kind in Kind:
        metrics.DUPLICATES.add(kind.label, amount=0)
        for source in (Source.SPRING, Source.HTTP):
            metrics.RUNS.add(kind.label, source, Status.SUCCEEDED, "", amount=0)
            for code in Code:
                status = Status.CANCELLED if code is Code.CANCELLED else Status.FAILED
                metrics.RUNS.add(kind.label, source, status, code.name, amount=0)
        operations = [name for name in get_args(Operation) if name.startswith("analysis") == (kind is Kind.ANALYSIS)]
        for reason in {metrics.reason(code) for code in Code}:
            metrics.RETRIES.add(kind.label, reason, amount=0)
            for outcome in ("published", "failed"):
                metrics.DEAD_LETTERS.add(kind.label, reason, outcome, amount=0)
            for operation in operations:
                metrics.MODEL_ERRORS.add(kind.label, operation, reason, amount=0)
