"""How much a queue holds."""

from typing import Any, NamedTuple

from amqp.exceptions import NotFound


class Depth(NamedTuple):
    messages: int = 0  # those that a consumer holds are not counted
    consumers: int = 0
    exists: bool = False


def depth(channel: Any, queue: str) -> Depth:
    """Creates nothing. For a missing queue the broker closes the channel, and the library opens it again."""
    try:
        found = channel.queue_declare(queue, passive=True)
    except NotFound:
        return Depth()
    return Depth(found.message_count, found.consumer_count, exists=True)
