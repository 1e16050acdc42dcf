"""The dead-letter queues."""

import time
from collections.abc import Iterator
from typing import Any

from amqp import Message, ResourceLocked
from kombu import Queue

from jobdri_tasks.broker import topology
from jobdri_tasks.failures import Code
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.runs.retry import Postponed
from jobdri_tasks.runs.run import Run
from jobdri_tasks.settings import Settings

_TURN_WAIT_S = 5


def browse(channel: Any, queue: str) -> Iterator[Message]:
    """The messages that are in the queue now, oldest first. Those not acknowledged go back when the channel closes.

    Until then they are hidden from other readers, so readers take turns, by an exclusive queue.
    """
    deadline = time.monotonic() + _TURN_WAIT_S
    while True:
        try:
            channel.queue_declare(f"{queue}.reader", exclusive=True)
            break
        except ResourceLocked:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)
    for _ in range(Queue(queue)(channel).queue_declare().message_count):
        if (message := channel.basic_get(queue)) is None:
            return
        yield message


def body_of(message: Any) -> bytes:
    """The AMQP library hands over some bodies as text."""
    return message.body.encode() if isinstance(message.body, str) else bytes(message.body)


def as_spring_sends(body: bytes, headers: dict[str, Any], message_id: str | None) -> Message:
    properties = {"content_type": "application/json", "content_encoding": "UTF-8", "delivery_mode": 2}
    return Message(body, application_headers=headers, message_id=message_id, **properties)


class DeadLetters:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._queues = settings, topology.Topology(settings).dead_letters

    def publish(self, run: Run, body: bytes, headers: dict[str, Any], *, unless_there: bool) -> None:
        """Publishes a failed run's original message. `unless_there` first looks for one from an interrupted try."""
        code, queue = run.failure or Code.INTERNAL_ERROR, self._queues[run.kind]
        ids = {"x-message-id": run.message_id, "x-task-id": run.task_id}  # Spring reopens a task under a new message id
        ours = ids | {
            "x-task-type": run.kind.value,
            "x-request-id": run.request_id,
            "x-retry-count": run.retry_count,
            "x-attempts": min(run.retry_count, run.max_retries) + 1,
            "x-failure-reason": code.reason,
            "x-error-code": code.name,
        }
        headers = {name: value for name, value in (headers | ours).items() if value is not None}
        try:
            with topology.connection(self._settings) as connection:
                channel = connection.default_channel
                Queue(queue)(channel).queue_declare()
                there = browse(channel, queue) if unless_there else ()
                if any({name: (letter.headers or {}).get(name) for name in ids} == ids for letter in there):
                    return
                channel.basic_publish(as_spring_sends(body, headers, run.message_id), "", queue)
        except Exception as error:
            metrics.DEAD_LETTERS.add(run.kind.label, metrics.reason(code), "failed")
            logs.warning("worker.dlq.publish.failed", exception=logs.describe(error))
            raise Postponed("BROKER_UNAVAILABLE", 4) from None
        metrics.DEAD_LETTERS.add(run.kind.label, metrics.reason(code), "published")
        logs.info("worker.dlq.publish.completed", errorCode=code.name, failureReason=code.reason)
