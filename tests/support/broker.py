"""Spring's side of RabbitMQ: its topology and its way of publishing, on one virtual host."""

import json
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass

import amqp

from tests.support.spring_tasks import ANALYSIS, POSTING

EXCHANGE = "jobdri.worker.exchange"
ANALYSIS_QUEUE, POSTING_QUEUE = "jobdri.analysis.execute", "jobdri.job-posting.ingest"
QUEUES = {ANALYSIS: ANALYSIS_QUEUE, POSTING: POSTING_QUEUE}
ROUTING_KEYS = {ANALYSIS_QUEUE: "analysis.execute", POSTING_QUEUE: "job-posting.ingest"}
TASK_NAMES = {ANALYSIS: "jobdri.analysis.execute", POSTING: "jobdri.job_posting.ingest"}


@dataclass
class Delivery:
    queue: str
    body: bytes
    headers: dict
    properties: dict

    def json(self):
        return json.loads(self.body)


class Broker:
    """Each operation has a connection of its own, so restarts of the server and calls from threads do no harm."""

    def __init__(self, server, vhost):
        self.server, self.vhost = server, vhost
        self.url = f"amqp://{server.username}:{server.password}@127.0.0.1:{server.port}/{vhost}"

    @contextmanager
    def channel(self):
        with closing(self.server.connect(self.vhost)) as connection:
            channel = connection.channel()
            channel.auto_decode = False
            yield channel

    def declare(self):
        with self.channel() as channel:
            channel.exchange_declare(EXCHANGE, "direct", durable=True, auto_delete=False)
            for queue, routing_key in ROUTING_KEYS.items():
                arguments = {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": f"{queue}.dlq"}
                channel.queue_declare(queue, durable=True, auto_delete=False, arguments=arguments)
                channel.queue_declare(f"{queue}.dlq", durable=True, auto_delete=False)
                channel.queue_bind(queue, EXCHANGE, routing_key)

    def publish(self, *messages, celery=False, headers=None, channel=None):
        """Publishes message bodies as Spring does, or in Celery's protocol 2, and waits for the confirms."""
        if channel is None:
            with self.channel() as opened:
                return self.publish(*messages, celery=celery, headers=headers, channel=opened)
        for message in messages:
            body, properties = _protocol_2(message) if celery else _plain(message)
            properties["application_headers"] |= headers or {}
            data = json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
            _send(channel, QUEUES[message["taskType"]], data, content_type="application/json", **properties)
        return None

    def publish_raw(self, queue, body, headers=None, **properties):
        """Publishes bytes to one of Spring's queues, with no property but those given."""
        with self.channel() as channel:
            _send(channel, queue, body, application_headers=headers, **properties)

    def depth(self, queue):
        """Messages that wait in the queue; those that a consumer holds unacknowledged are not counted."""
        with self.channel() as channel:
            return channel.queue_declare(queue, passive=True).message_count

    def consumers(self, queue):
        with self.channel() as channel:
            return channel.queue_declare(queue, passive=True).consumer_count

    def peek(self, queue):
        """The waiting messages, which stay in the queue."""
        with self.channel() as channel:
            found = list(iter(lambda: channel.basic_get(queue), None))
            if found:
                channel.basic_recover(requeue=True)
        return [Delivery(queue, bytes(item.body or b""), item.headers or {}, item.properties) for item in found]

    def dead_letters(self, queue=None):
        """The dead letters of one of Spring's queues, or of both."""
        return [item for name in ([queue] if queue else ROUTING_KEYS) for item in self.peek(f"{name}.dlq")]

    def queues(self):
        return self.server.queues(self.vhost)


def _send(channel, queue, body, **properties):
    message = amqp.Message(body, delivery_mode=2, **properties)
    channel.basic_publish(message, EXCHANGE, ROUTING_KEYS[queue], confirm_timeout=30)


def _plain(message):
    fields = {
        "x-message-id": "messageId",
        "x-task-id": "taskId",
        "x-task-type": "taskType",
        "x-retry-count": "retryCount",
        "x-request-id": "requestId",
    }
    headers = {header: message[name] for header, name in fields.items() if message.get(name) is not None}
    headers["__TypeId__"] = "com.jobdri.TaskMessage"
    properties = {"message_id": message.get("messageId"), "content_encoding": "UTF-8", "priority": 0}
    return message, properties | {"application_headers": headers}


def _protocol_2(message):
    task_id = message.get("messageId") or str(uuid.uuid4())
    headers = {"lang": "java", "task": TASK_NAMES[message["taskType"]], "id": task_id}
    body = [[message], {}, {"callbacks": None, "errbacks": None, "chain": None, "chord": None}]
    return body, {"correlation_id": task_id, "content_encoding": "utf-8", "application_headers": headers}
