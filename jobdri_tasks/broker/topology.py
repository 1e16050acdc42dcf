"""The queues. Spring's are declared exactly as Spring declares them."""

from typing import Any

from amqp import serialization, spec
from kombu import Connection, Exchange, Queue

from jobdri_tasks.runs.run import Kind, Source, Step
from jobdri_tasks.settings import Settings

# A message waits in the first of these that is long enough, and expires back into its own queue. A queue releases
# only its oldest message, so delays of very different lengths must not share one.
WAITS_S = (1, 2, 4, 8, 16, 64)
_DELIVERY_SLOTS = 16


def _properties_or_none(buffer: bytes, offset: int) -> tuple[dict[str, Any], int]:
    """The AMQP library ends the connection on a property that it cannot decode, and meets it again on the next one."""
    try:
        properties, end = serialization.decode_properties_basic(buffer, offset)
    except Exception:
        return {}, len(buffer)
    return properties, end


serialization.PROPERTY_CLASSES[spec.Basic.CLASS_ID] = _properties_or_none


def connection(settings: Settings, timeout_s: float = 5, **options: Any) -> Connection:
    """A connection outside Celery, whose calls cannot hang."""
    return Connection(settings.broker_url, connect_timeout=timeout_s, transport_options=transport(timeout_s), **options)


def transport(timeout_s: float) -> dict[str, Any]:
    """Without the timeouts, a confirmed publish blocks for as long as the broker has a memory alarm."""
    return {"confirm_publish": True, "read_timeout": timeout_s, "write_timeout": timeout_s, "max_retries": 0}


class Topology:
    def __init__(self, settings: Settings) -> None:
        s = settings
        # Deployments that share a virtual host differ in the names of Spring's queues, and so must in ours.
        self.prefix = prefix = s.app_worker_analysis_queue.removesuffix(".analysis.execute")
        self.dead_letters = {Kind.ANALYSIS: s.app_worker_analysis_dlq, Kind.POSTING: s.app_worker_job_posting_dlq}
        self.intake = {Kind.ANALYSIS: s.app_worker_analysis_queue, Kind.POSTING: s.app_worker_job_posting_queue}
        self.steps = {Kind.ANALYSIS: f"{prefix}.analysis.steps", Kind.POSTING: f"{prefix}.job-posting.steps"}
        self.delivery, self.api = f"{prefix}.delivery", f"{prefix}.api.steps"
        limits = {
            Kind.ANALYSIS: s.worker_analysis_concurrency_limit,
            Kind.POSTING: s.worker_job_posting_concurrency_limit,
        }
        bindings = {
            Kind.ANALYSIS: (s.app_worker_analysis_exchange, s.app_worker_analysis_routing_key),
            Kind.POSTING: (s.app_worker_job_posting_exchange, s.app_worker_job_posting_routing_key),
        }

        self.slots = {self.api: s.worker_api_concurrency_limit}  # unacknowledged messages per queue and process
        self.queues = {name: self._queue(name, Kind.ANALYSIS) for name in (self.api, self.delivery)}
        self.roles = {"model": [self.api]}  # the worker processes of `jobdri up`, and their queues
        self.slots[self.delivery] = _DELIVERY_SLOTS
        for kind in Kind:
            self.queues[self.intake[kind]] = self._queue(self.intake[kind], kind, *bindings[kind])
            self.queues[self.steps[kind]] = self._queue(self.steps[kind], kind)
            self.slots[self.intake[kind]] = s.worker_prefetch_count
            self.slots[self.steps[kind]] = limits[kind] or s.worker_default_concurrency_limit
        if s.spring_enabled:
            self.roles = {"spring": [*self.intake.values(), self.delivery], "model": [*self.steps.values(), self.api]}
        self._waits = {seconds: self._wait_queue(seconds) for seconds in WAITS_S}

    def _queue(self, name: str, kind: Kind, exchange: str = "", routing_key: str = "") -> Queue:
        arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": self.dead_letters[kind]}
        return Queue(name, Exchange(exchange or f"{self.prefix}.steps"), routing_key or name, queue_arguments=arguments)

    def _wait_queue(self, seconds: int) -> Queue:
        name = f"{self.prefix}.wait.{seconds}s"
        arguments = {"x-message-ttl": seconds * 1000, "x-dead-letter-exchange": ""}
        return Queue(name, Exchange(name, "fanout"), queue_arguments=arguments)

    @property
    def consumed(self) -> list[str]:
        return [name for names in self.roles.values() for name in names]

    @property
    def waiting(self) -> list[str]:
        return [queue.name for queue in self._waits.values()]

    @property
    def declared(self) -> list[Queue]:
        return [*map(Queue, self.dead_letters.values()), *self.queues.values(), *self._waits.values()]

    def declare(self, channel: Any) -> None:
        for queue in self.declared:
            queue(channel).declare()

    def queue_for(self, kind: Kind, source: Source, step: Step) -> str:
        """An intake that has to wait goes on in the delivery queue, so that Spring's hold only Spring's messages."""
        if source is not Source.SPRING:
            return self.api
        return self.delivery if step in (Step.INTAKE, Step.DELIVER) else self.steps[kind]

    def route(self, queue: str, delay_s: float = 0) -> dict[str, Any]:
        """Celery's options for a message to the queue, at once or through a wait queue."""
        if delay_s <= 0:
            return {"queue": queue}
        seconds = next((seconds for seconds in WAITS_S if seconds >= delay_s), WAITS_S[-1])
        wait = self._waits[seconds]
        return {"queue": wait, "exchange": wait.name, "routing_key": queue, "expiration": min(delay_s + 0.01, seconds)}
