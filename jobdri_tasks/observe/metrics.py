"""The metrics that processes record. Every label takes one of a fixed few values."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from prometheus_client import Counter, Gauge, Histogram, values

from jobdri_tasks.failures import Code
from jobdri_tasks.observe import pulse

_BUCKETS_S = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 3, 5, 10, 30, 60, 120, 300, 600, 900, 1800)


def share(folder: Path) -> None:
    """From now on this process records into files in the folder, which `/metrics` adds up."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    values.ValueClass = values.MultiProcessValue(pulse.process_name)  # type: ignore[no-untyped-call]


def reason(code: Code) -> str:
    """The `reason` and `error_type` labels."""
    return code.reason.lower().removeprefix("openai_")


class Count:
    def __init__(self, name: str, meaning: str, *labels: str) -> None:
        self._series = cache(Counter(name, meaning, labels, registry=None).labels)

    def add(self, *labels: str, amount: float = 1) -> None:
        with suppress(Exception):
            self._series(*labels).inc(amount)


class Duration:
    def __init__(self, name: str, meaning: str, *labels: str) -> None:
        self._series = cache(Histogram(name, meaning, labels, buckets=_BUCKETS_S, registry=None).labels)

    def observe(self, seconds: float, *labels: str) -> None:
        with suppress(Exception):
            self._series(*labels).observe(max(seconds, 0))


class Level:
    """A gauge over the live processes: their sum, or with `highest` their maximum."""

    def __init__(self, name: str, meaning: str, *labels: str, highest: bool = False) -> None:
        mode: Literal["livemax", "livesum"] = "livemax" if highest else "livesum"
        self._series = cache(Gauge(name, meaning, labels, registry=None, multiprocess_mode=mode).labels)

    def set(self, value: float, *labels: str) -> None:
        with suppress(Exception):
            self._series(*labels).set(value)

    def add(self, amount: float, *labels: str) -> None:
        with suppress(Exception):
            self._series(*labels).inc(amount)


QUEUE_WAIT = Duration("worker_task_queue_wait_duration_seconds", "From submission to intake", "task_type")
PROCESSING = Duration("worker_task_processing_duration_seconds", "From intake to the outcome", "task_type", "outcome")
INFLIGHT = Level("worker_task_inflight", "Spring jobs in a model step", "task_type")
CONCURRENCY = Level("worker_task_concurrency_limit", "Most Spring jobs in a model step at once", "task_type")
RETRIES = Count("worker_task_retry_count_total", "Failed attempts that were tried again", "task_type", "reason")
DUPLICATES = Count("worker_message_duplicate_total", "Messages for a job that was already taken", "task_type")
DEAD_LETTERS = Count("worker_dlq_publish_total", "Dead letters", "task_type", "reason", "outcome")
RUNS = Count("jobdri_runs_total", "Finished runs", "task_type", "source", "status", "error_code")
ITEMS = Count("jobdri_result_items_total", "Items repaired or left out", "task_type", "item", "action")

SPRING_CALLS = Duration(
    "worker_internal_api_duration_seconds", "Calls to Spring", "task_type", "endpoint", "method", "outcome"
)
CONTEXT_FETCHES = Duration("worker_context_fetch_duration_seconds", "Context calls", "task_type", "endpoint", "outcome")
CALLBACKS = Duration("worker_callback_duration_seconds", "Calls that end a task", "task_type", "endpoint", "outcome")

MODEL_CALLS = Duration("llm_request_duration_seconds", "Model calls", "task_type", "operation", "outcome")
MODEL_ERRORS = Count("worker_llm_request_errors_total", "Failed model calls", "task_type", "operation", "error_type")
TOKENS = Count("jobdri_llm_tokens_total", "Tokens; cached ones are part of input", "model", "kind")
COST = Count("jobdri_llm_cost_usd_total", "Cost at list prices", "model")
STORED_REPLIES = Count("jobdri_llm_cache_total", "Look-ups of stored replies", "operation", "outcome")
CIRCUIT_OPEN = Level("jobdri_llm_circuit_open", "1 while calls to the model are held back", "model", highest=True)
PACING = Duration("jobdri_llm_pacing_delay_seconds", "Waits for the provider's rate limit", "model")

HTTP_REQUESTS = Duration("jobdri_http_request_duration_seconds", "HTTP requests", "method", "route", "status")
INVALID_REQUESTS = Count("jobdri_http_validation_failures_total", "Requests refused for their input", "code")
EVENTS = Count("jobdri_outbox_attempts_total", "Attempts to publish an event", "event_type", "status")
EVENT_BACKLOG = Level("jobdri_outbox_backlog", "Events that are not completed", "status", highest=True)
EVENT_AGE = Level("jobdri_outbox_oldest_age_seconds", "Age of the oldest such event", "status", highest=True)
OPEN_TASKS = Level("jobdri_review_tasks", "Unfinished review tasks", "status", highest=True)
LINKS = Count("jobdri_worker_links_total", "Uses of applicants' links", "action")
HELD_LINKS = Level("jobdri_worker_links_held", "Links of tasks that wait for the applicant", "state", highest=True)
