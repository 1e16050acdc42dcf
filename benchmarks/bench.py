"""Starts workers, submits jobs and takes the measurements."""

import itertools
import time
from contextlib import suppress
from functools import cache

import psutil
import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support import samples

# Questions and characters an answer; lines in each section of a posting.
LETTERS = {"small": (1, 200), "usual": (3, 750), "ten_times": (5, 4500)}
POSTINGS = {"small": 2, "usual": 8, "ten_times": 80}
_DISTINCT_TEXTS = 100  # each job has a user of its own, so a repeated text is never served from the store


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def at_rate(items, per_s):
    began = time.monotonic()
    for number, item in enumerate(items):
        time.sleep(max(began + number / per_s - time.monotonic(), 0))
        yield item


@cache
def letter(seed, size):
    return samples.letter(seed, *LETTERS[size], references=3)


@cache
def posting(seed, size):
    return samples.posting(seed, POSTINGS[size]).text


class Bench:
    def __init__(self, stack):
        self.stack, self.workers = stack, []
        self._seeds = itertools.cycle(range(_DISTINCT_TEXTS))

    def start(self, *command, **environment):
        """Starts a worker and warms it up. Returns the seconds until it was healthy."""
        began = time.monotonic()
        worker = self.stack.up(*command, **environment)
        self.workers.append(worker)
        self.stack.wait_until(lambda: _is_healthy(worker), what="/health")
        seconds = time.monotonic() - began
        self.run([self.job(kind) for kind in ("analysis", "posting") * 10])
        return seconds

    def job(self, kind, size="usual"):
        if kind == "analysis":
            return self.stack.spring.analysis(letter(next(self._seeds), size))
        return self.stack.spring.posting(posting(next(self._seeds), size))

    def run(self, tasks, per_s=None):
        """Submits the tasks, at once or at a rate, and measures until the last has ended."""
        cpu_before, usd_before, began = self._usage()[0], self._usd(), time.time()
        with self.stack.broker.channel() as channel:
            for task in at_rate(tasks, per_s) if per_s else tasks:
                task.message["submittedAt"] = task.submitted_at = time.time()
                self.stack.publish(task, channel=channel)
        megabytes, deadline = [self._usage()[1]], time.monotonic() + 60 + len(tasks) / 10
        while any(task.live for task in reversed(tasks)) and time.monotonic() < deadline:
            time.sleep(1)
            megabytes.append(self._usage()[1])
            for record in (self.stack.spring.calls, self.stack.provider.calls, self.stack.provider.answered):
                record.clear()
        done = [task for task in tasks if task.status == "SUCCEEDED"]
        figures = {
            "jobs": len(tasks),
            "succeeded": len(done),
            "jobs_per_s": round(len(done) / (max(task.ended_at for task in done) - began), 1),
            "cpu_ms_per_job": round((self._usage()[0] - cpu_before) / len(tasks) * 1000, 1),
            "peak_mb": round(max(megabytes)),
            "end_mb": round(megabytes[-1]),
            "usd_per_1000": round((self._usd() - usd_before) / len(tasks) * 1000, 2),
        }
        for kind, name in (("ANALYSIS", "analysis"), ("JOB_POSTING_INGEST", "posting")):
            if seconds := [task.ended_at - task.submitted_at for task in done if task.type == kind]:
                figures |= {f"{name}_p{rank}_s": round(percentile(seconds, rank / 100), 2) for rank in (50, 95)}
        self.stack.spring.tasks.clear()
        return figures

    def _usage(self):
        """CPU seconds and megabytes of the workers' processes. Shared pages count once, where the system can tell."""
        cpu_s = megabytes = 0
        for leader in (psutil.Process(worker.pid) for worker in self.workers):
            for process in (leader, *leader.children(recursive=True)):
                with suppress(psutil.Error):
                    memory = process.memory_full_info()
                    cpu_s += sum(process.cpu_times()[:2])
                    megabytes += getattr(memory, "pss", memory.rss) / 2**20
        return cpu_s, megabytes

    def _usd(self):
        pages = (requests.get(f"{worker.url}/metrics", timeout=30).text for worker in self.workers)
        families = (family for page in pages for family in text_string_to_metric_families(page))
        return sum(
            sample.value for family in families if family.name == "jobdri_llm_cost_usd" for sample in family.samples
        )


def _is_healthy(worker):
    with suppress(requests.ConnectionError):
        return requests.get(f"{worker.url}/health", timeout=5).ok
    return False
