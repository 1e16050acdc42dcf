"""RabbitMQ and Spring, as an operator's command talks to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amqp.exceptions import AMQPError, MessageNacked
from kombu.exceptions import KombuError

from jobdri_tasks.broker.topology import connection
from jobdri_tasks.operations.trouble import Trouble, cause_of, explained
from jobdri_tasks.runs.run import Kind
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.client import Refused, Spring, Unavailable

BROKER_ERRORS = (OSError, AMQPError, MessageNacked, KombuError)
UNKNOWN = "UNKNOWN"  # the status of a task that Spring does not have
_BROKER_CAUSES = {
    "login was refused": "RabbitMQ refused RABBITMQ_USERNAME and RABBITMQ_PASSWORD",
    "not_allowed": "RABBITMQ_VHOST does not exist, or RABBITMQ_USERNAME may not use it",
    "access_refused": "RabbitMQ does not permit RABBITMQ_USERNAME to use the queues",
    "connection refused": "RabbitMQ is not answering at RABBITMQ_HOST and RABBITMQ_PORT",
    "gaierror": "RABBITMQ_HOST has no address",
    "timeout": "RabbitMQ did not answer in time; it may be away, or blocked by a memory or disk alarm",
    "no_route": "the job's queue does not exist; Spring and the worker declare it as they start",
    "precondition_failed": "a queue was declared with other arguments; see `jobdri doctor`",
    "resource_locked": "another command is reading the dead letters; try again when it has finished",
    "nacked": "RabbitMQ refused the message; its queue may be full",
}
_SPRING_PATIENCE_S = 10


@contextmanager
def broker(settings: Settings) -> Iterator[Any]:
    """A channel that confirms publishes and leaves bodies as bytes. Its errors inside the block become `Trouble`."""
    opened = connection(settings)
    try:
        opened.connect()
        opened.default_channel.auto_decode = False
        yield opened.default_channel
    except BROKER_ERRORS as error:
        opened.collect()  # a polite close would wait for the same broker again
        raise explained(error, _BROKER_CAUSES, "RabbitMQ cannot be used") from None
    finally:
        opened.release()


class Backend:
    """Asks Spring about its tasks."""

    def __init__(self, settings: Settings) -> None:
        settings.require("app_worker_internal_api_key")
        patience_s = min(settings.spring_timeout_seconds, _SPRING_PATIENCE_S)
        self._spring = Spring(settings.model_copy(update={"spring_timeout_seconds": patience_s}))

    def status(self, kind: Kind, task_id: str) -> str:
        """The read expires a posting that is overdue, as Spring's next sweep would."""
        try:
            return str(self._spring.call(kind, "task_status", task_id)["status"])
        except Unavailable as error:
            raise Trouble(cause_of(error.code)) from None
        except Refused as error:
            if error.is_unknown_task:
                return UNKNOWN
            raise Trouble(f"Spring refused a status read with {error.code}; check SPRING_API_BASE_URL") from None

    def obstacle(self, kind: Kind, task_id: str) -> str | None:
        """Why Spring would not take a result for the task, or None if it would."""
        return {
            "SUCCEEDED": "Spring already has the task's result",
            "FAILED": "Spring has failed the task and takes no result for it; the user has to submit it again",
            "CANCELLED": "the user has cancelled the task",
            UNKNOWN: "Spring does not know the task",
        }.get(self.status(kind, task_id))
