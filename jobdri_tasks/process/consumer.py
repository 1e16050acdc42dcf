"""How a worker takes messages off its queues.

A stock consumer refuses plain JSON, acknowledges what it cannot decode, and exits on some malformed messages.
This one turns each of Spring's messages into a task of its own making, and dead-letters whatever it cannot use.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from celery.exceptions import Ignore, Reject, Retry
from celery.worker import consumer, request, state

from jobdri_tasks import tasks
from jobdri_tasks.broker.dead_letters import body_of
from jobdri_tasks.celery import topology
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.spring.messages import TASK_NAMES, Origin, Unusable

_EVENTS_EVERY_S = 0.2
_MOST_EVENTS_AT_ONCE = 500
_RECONNECT_EVERY_S = 1.5
_STEP_NAMES = {task.name for task in tasks.TASKS.values()}
_INTAKE_KINDS = {name: kind for kind, name in topology.intake.items()}


def _report_outage(error: BaseException, _next_try_s: float = 0) -> None:
    logs.error("worker.consumer.failed", errorCode="BROKER_UNAVAILABLE", exception=logs.describe(error))


class Request(request.Request):  # type: ignore[misc]
    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        """Celery acknowledges a task whose next link could not be published, which would end the chain there."""
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if not isinstance(error, Retry | Reject | Ignore | tasks.JobFailed):
            self.reject(requeue=not isinstance(error, TypeError))  # a call with the wrong arguments never works
        super().on_failure(exc_info, *args, **kwargs)


class Consumer(consumer.Consumer):  # type: ignore[misc]
    closed_queues: frozenset[str] = frozenset()  # those that a draining worker takes no more from

    def connection_for_write(self, url: str | None = None, heartbeat: float | None = None) -> Any:
        """Only events use it. With confirms, a thread would wait on the socket that the event loop reads."""
        options = {**self.app.conf.broker_transport_options, "confirm_publish": False}
        return self.ensure_connected(self.app.connection_for_write(url, heartbeat=heartbeat, transport_options=options))

    def ensure_connected(self, conn: Any) -> Any:
        """Celery backs off to 30 s between tries, which is all the time that Spring gives a waiting posting."""
        return conn.ensure_connection(_report_outage, None, 0.5, 0.5, _RECONNECT_EVERY_S, callback=state.maybe_shutdown)

    def on_send_event_buffered(self) -> None:
        """Events go out in batches, on a timer, and not each in a message of its own."""

    def create_task_handler(self, *args: Any) -> Callable[[Any], None]:
        """Called on each new connection, just before the consuming starts."""
        handle = super().create_task_handler(*args)
        topology.declare(self.task_consumer.channel)
        self.timer.call_repeatedly(_EVENTS_EVERY_S, self._flush_events)
        self.event_dispatcher.buffer_limit = _MOST_EVENTS_AT_ONCE

        def consume() -> None:
            """A prefetch limit applies to the consumers that start after it is set, so each queue gets its own."""
            queues = [queue for queue in self.task_consumer.queues if queue.name not in self.closed_queues]
            for queue in queues:
                self.task_consumer.qos(prefetch_count=topology.slots[queue.name], apply_global=False)
                self.task_consumer._basic_consume(queue, consumer_tag=queue.name, no_ack=False, nowait=False)
            logs.info("worker.consumer.started", queues=[queue.name for queue in queues])

        def on_message(message: Any) -> None:
            try:
                self._prepare(message, message.delivery_info["consumer_tag"])
                handle(message)
            except self.connection_errors:
                raise
            except Exception as error:
                self.on_decode_error(message, error)

        self.task_consumer.consume = consume
        return on_message

    def _prepare(self, message: Any, queue: str) -> None:
        """Rewrites only this process's copy, so a rejected or redelivered message is still the one that was sent.

        A client's `eta` and `expires` are left out: Spring's clocks rule, and an expired message would vanish.
        """
        headers = message.headers or {}
        if queue not in _INTAKE_KINDS:
            if headers.get("task") not in _STEP_NAMES:
                raise Unusable("this queue takes only the worker's own steps")
            headers["jobdri_queue"] = queue
            return
        origin = Origin.received(body_of(message), headers, message.properties.get("reply_to"))
        try:
            job = origin.message
        except Unusable as unusable:
            self.pool.executor.submit(tasks.answer, origin, tasks.JobFailed(f"UNUSABLE_MESSAGE: {unusable}"))
            raise
        is_celery = "task" in headers
        message.headers = {
            "task": TASK_NAMES[job.task_type],
            "id": str(headers["id"]) if is_celery else job.message_id or job.run_id,
            "argsrepr": repr((job.run_id,)),
            "kwargsrepr": "{}",
            "ignore_result": True,  # the client is answered when the whole job has ended
            tasks.ORIGIN: origin.pack(),
            **{name: headers.get(name) for name in ("root_id", "parent_id") if is_celery},
        }
        message.body = json.dumps([[job.run_id], {}, {}])
        message.content_type, message.content_encoding = "application/json", "utf-8"

    def on_decode_error(self, message: Any, exc: BaseException) -> None:
        kind = _INTAKE_KINDS.get(message.delivery_info.get("consumer_tag"))
        cause = str(exc) if isinstance(exc, Unusable) else logs.describe(exc)
        logs.error("queue.consume.failed", errorCode="UNUSABLE_MESSAGE", error=cause, taskType=kind)
        metrics.DEAD_LETTERS.add(kind.label if kind else "unknown", "validation_error", "published")
        if not message.acknowledged:
            message.reject(requeue=False)

    def on_invalid_task(self, body: Any, message: Any, exc: BaseException) -> None:
        self.on_decode_error(message, exc)

    def on_connection_error_after_connected(self, exc: BaseException) -> None:
        _report_outage(exc)
        super().on_connection_error_after_connected(exc)

    def stop_taking(self, queues: Iterable[str]) -> None:
        """From any thread. Acknowledgements and heartbeats go on."""
        self.closed_queues |= frozenset(queues)

        def cancel() -> None:
            for queue in self.closed_queues if self.task_consumer else ():
                self.task_consumer.cancel_by_queue(queue)

        self.call_soon(cancel)
