"""Reads and replays dead letters."""

import hashlib
import json
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from jobdri_tasks.broker.dead_letters import as_spring_sends, body_of, browse
from jobdri_tasks.broker.depth import depth
from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.operations.servers import Backend, broker
from jobdri_tasks.operations.trouble import CAUSES, Trouble
from jobdri_tasks.runs.run import Kind
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.messages import Message, OptionalId, Origin, Unusable

_ID_HEADERS = {"taskId": "x-task-id", "messageId": "x-message-id", "requestId": "x-request-id"}
_IDS = ("letterId", "runId", *_ID_HEADERS)
# What described the last delivery, and would mislead about the next.
_SPENT_HEADERS = ("x-first-death", "x-last-death", "x-failure", "x-error", "x-attempts", "x-retry")
_CONFIRM_TIMEOUT_S = 5
_as_id = TypeAdapter[str | None](OptionalId).validate_python


@dataclass
class Letter:
    """`job` is None for a message that no worker could use."""

    origin: Origin
    job: Message | None
    facts: dict[str, Any]
    delivery_tag: int

    @property
    def ids(self) -> set[str]:
        return {self.facts[name] for name in _IDS if self.facts[name]}


def listing(settings: Settings) -> Iterator[dict[str, Any]]:
    """Acknowledges nothing, so the broker puts every letter back in its place."""
    with broker(settings) as channel:
        yield from (letter.facts for letter in _letters(channel, settings))


def replay(settings: Settings, ids: Collection[str], *, dry_run: bool, discard: bool) -> Iterator[dict[str, Any]]:
    """Replays the letters with one of the ids, or all. Yields each with its `action` and, unless replayed, `why`."""
    backend, topology = Backend(settings), Topology(settings)
    with broker(settings) as channel:
        letters = [letter for letter in _letters(channel, settings) if not ids or letter.ids.intersection(ids)]
        if missing := set(ids).difference(*(letter.ids for letter in letters)):
            raise Trouble(f"no dead letter has the id {', '.join(sorted(missing))}")
        for letter in letters:
            job = letter.job
            why = backend.obstacle(job.task_type, job.task_id) if job else f"unusable: {letter.facts['cause']}"
            action = ("discard" if discard else "keep") if why else "replay"
            if action != "keep" and not dry_run:
                if job and not why:
                    _publish(channel, topology.intake[job.task_type], afresh(letter.origin, settings))
                channel.basic_ack(letter.delivery_tag)
            yield letter.facts | {"action": action, "why": why, "dryRun": dry_run}


def afresh(origin: Origin, settings: Settings) -> Origin:
    """The message for a new start. An analysis that intake would refuse as too old loses its submission time."""
    job, body = origin.message, origin.body
    headers = {name: value for name, value in origin.headers.items() if not name.startswith(_SPENT_HEADERS)}
    age_ms = (time.time() - job.submitted_at.timestamp()) * 1000 if job.submitted_at else 0
    if job.task_type is Kind.ANALYSIS and age_ms > settings.app_worker_analysis_queue_timeout_millis / 2:
        fields = job.model_dump(mode="json", exclude={"submitted_at"}, exclude_none=True)
        body = json.dumps([[fields], {}, {}] if "task" in headers else fields).encode()
    return Origin(body, headers, origin.reply_to)


def _publish(channel: Any, queue: str, origin: Origin) -> None:
    """Returns once the broker holds the message. Without `mandatory`, it would confirm one that no queue took."""
    message = as_spring_sends(origin.body, origin.headers, origin.message.message_id)
    channel.basic_publish(message, "", queue, mandatory=True, confirm_timeout=_CONFIRM_TIMEOUT_S)


def _letters(channel: Any, settings: Settings) -> Iterator[Letter]:
    """A refusal closes the channel and voids its delivery tags, so both queues are looked for before any is read."""
    queues = {kind: name for kind, name in Topology(settings).dead_letters.items() if depth(channel, name).exists}
    for kind, queue in queues.items():
        for message in browse(channel, queue):
            yield _read(message, kind, queue)


def _read(message: Any, kind: Kind, queue: str) -> Letter:
    """Any publisher can write headers, so they are shown only where they have the form of an id or a known code."""
    origin = Origin.received(body_of(message), message.headers or {})
    headers, job = origin.headers, None
    facts: dict[str, Any] = {"letterId": hashlib.sha256(origin.body).hexdigest()[:12], "runId": None}
    try:
        job = origin.message
    except Unusable as unusable:
        facts |= {field: _as_id(headers.get(header)) for field, header in _ID_HEADERS.items()}
        facts |= {"taskType": kind, "errorCode": "UNUSABLE_MESSAGE", "cause": str(unusable)}
    else:
        code = headers.get("x-error-code")
        facts |= {"runId": job.run_id, "taskId": job.task_id, "messageId": job.message_id, "requestId": job.request_id}
        facts |= {"taskType": job.task_type, "errorCode": code if code in CAUSES else None}
        facts["cause"] = CAUSES.get(str(code), "it was dead-lettered without an error code")
    retries = headers.get("x-retry-count")
    facts |= {
        "failureReason": _as_id(headers.get("x-failure-reason")),
        "retryCount": retries if isinstance(retries, int) else None,
        "queue": queue,
        "bytes": len(origin.body),
    }
    return Letter(origin, job, facts, message.delivery_tag)
