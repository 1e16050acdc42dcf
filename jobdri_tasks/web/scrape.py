"""`/metrics`: what every process has recorded, with what the broker and the database say now."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from jobdri_tasks.observe import pulse
from jobdri_tasks.web.health import Watch

_FORGET_AFTER_S = 86_400


class Scrape(Collector):
    def __init__(self, home: Path, watch: Watch) -> None:
        self._home, self._watch = home, watch

    def collect(self) -> Iterator[Metric]:
        yield from MultiProcessCollector.merge(list(self._files()))  # type: ignore[no-untyped-call]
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
        for name, (messages, _) in ({} if "broker" in problems else watch.queues).items():
            (dead if name in kinds else ready).add_metric([kinds.get(name, name)], messages)
        yield from (ready, dead)

    def _files(self) -> Iterator[str]:
        """The counts of a process that is gone still count, for a day. Its gauges do not."""
        ages_s = pulse.ages_s(self._home)
        for path in self._home.glob("*.db"):
            age_s = ages_s.get(path.stem.rpartition("_")[2])
            if age_s is not None and age_s < pulse.SILENT_AFTER_S:
                yield str(path)
                continue
            with suppress(OSError):
                if (age_s or time.time() - path.stat().st_mtime) > _FORGET_AFTER_S:
                    path.unlink()
                elif not path.name.startswith("gauge"):
                    yield str(path)
