"""The checks of `jobdri doctor`. Each returns what it found or raises `Trouble`, and none creates anything."""

import os
import re
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import amqp
import redis

from jobdri_tasks.broker.depth import depth
from jobdri_tasks.broker.topology import Topology
from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Prompt
from jobdri_tasks.llm.protocol import request_body
from jobdri_tasks.llm.provider import Provider
from jobdri_tasks.observe import logs
from jobdri_tasks.operations import records
from jobdri_tasks.operations.servers import Backend, broker
from jobdri_tasks.operations.trouble import Trouble, explained
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.postings.replies import SummaryReply
from jobdri_tasks.runs import upkeep
from jobdri_tasks.runs.run import Kind
from jobdri_tasks.settings import Settings, SettingsError, load

# A real call, since only that shows an empty account or a refused parameter. 16 is the provider's lowest cap.
_PROBE = Prompt("job-posting-generate", "Reply with the summary: ok", "ok", SummaryReply, 16, temperature=0)
_MODEL_PATIENCE_S = 20
_REDIS_PATIENCE_S = 3
_REDIS_CAUSES = {
    "authentication": "Redis refused the login of REDIS_URL",
    "connection": "Redis is not answering at the address of REDIS_URL",
    "timeout": "Redis is not answering at the address of REDIS_URL",
}
_DIFFERENCE = re.compile(r"inequivalent arg '([\w-]+)'")


class Skipped(Exception):
    """The check does not apply."""


@dataclass
class Finding:
    check: str
    status: Literal["ok", "failed", "skipped"]
    detail: str


def examine() -> Iterator[Finding]:
    """The checks run side by side, so that servers which are away cost one timeout in all."""
    try:
        settings = load()
    except SettingsError as error:  # a default in place of a bad address could send a key to the wrong server
        yield Finding("settings", "failed", str(error))
        yield from (Finding(name, "skipped", "needs valid settings") for name in list(_CHECKS)[1:])
        return
    with ThreadPoolExecutor(len(_CHECKS)) as pool:
        yield from pool.map(partial(_finding, settings), _CHECKS)


def _finding(settings: Settings, name: str) -> Finding:
    try:
        return Finding(name, "ok", _CHECKS[name](settings))
    except Skipped as skipped:
        return Finding(name, "skipped", str(skipped))
    except (Trouble, SettingsError, Failure) as error:
        return Finding(name, "failed", str(error))
    except Exception as error:
        return Finding(name, "failed", logs.describe(error))


def _settings(settings: Settings) -> str:
    settings.require_keys()
    try:
        load_categories(settings.categories_file)
    except (OSError, ValueError) as error:
        raise Trouble(f"CATEGORIES_FILE: {error}") from None
    folder = settings.data_dir.absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if settings.database_url is None and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise Trouble("DATA_DIR is not a folder that this user can write to")
    return "valid"


def _broker(settings: Settings) -> str:
    with broker(settings) as channel:
        return f"RabbitMQ {channel.connection.server_properties.get('version')}"


def _topology(settings: Settings) -> str:
    """AMQP cannot read arguments, but declaring what exists changes nothing and is refused where they differ."""
    topology, problems = Topology(settings), []
    queues = topology.declared
    exchanges = {queue.exchange.name: queue.exchange for queue in queues if queue.exchange.name}
    with broker(settings) as channel:
        declarations = {f"exchange {name}": exchange(channel).declare for name, exchange in exchanges.items()}
        declarations |= {f"queue {queue.name}": queue(channel).queue_declare for queue in queues}
        for name, declare in declarations.items():
            try:
                with suppress(amqp.NotFound):  # a worker declares it, and the check of consumers shows its lack
                    declare(passive=True)
                    declare(passive=False)
            except amqp.PreconditionFailed as error:
                problems.append(f"{name} differs in {' '.join(_DIFFERENCE.findall(str(error))) or 'an argument'}")
        dead_letters = sum(depth(channel, name).messages for name in topology.dead_letters.values())
    if problems:
        raise Trouble("; ".join(problems))
    return f"no argument differs; {dead_letters} dead letter(s)"


def _consumers(settings: Settings) -> str:
    with broker(settings) as channel:
        found = {name: depth(channel, name) for name in Topology(settings).consumed}
    if idle := [name for name, queue in found.items() if not queue.consumers]:
        raise Trouble(f"none on {', '.join(idle)}; is the worker running?")
    return f"on all {len(found)} queues; {sum(queue.messages for queue in found.values())} message(s) waiting"


def _database(settings: Settings) -> str:
    with records.database(settings) as db:
        return f"{'SQLite' if db.is_sqlite else 'PostgreSQL'}; {upkeep.count_undelivered(db)} undelivered outcome(s)"


def _redis(settings: Settings) -> str:
    if not settings.redis_url:
        raise Skipped("REDIS_URL is not set")
    options: dict[str, Any] = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], _REDIS_PATIENCE_S)
    try:
        with redis.Redis.from_url(settings.redis_url, retry=None, **options) as client:
            client.ping()
    except redis.RedisError as error:
        raise explained(error, _REDIS_CAUSES, "Redis cannot be used") from None
    return "answers"


def _spring(settings: Settings) -> str:
    if not settings.spring_enabled:
        raise Skipped("SPRING_ENABLED is off")
    Backend(settings).status(Kind.ANALYSIS, str(uuid.uuid4()))
    return "takes the key"


def _model(kind: Kind, settings: Settings) -> str:
    settings.require("openai_api_key")
    model, patience_s = kind.model(settings), min(settings.openai_timeout_seconds, _MODEL_PATIENCE_S)
    with closing(Provider(settings)) as provider:
        [[(_, answer)]] = provider.send([(request_body(_PROBE, model), 0)], patience_s)
    if answer.failure not in (None, Code.AI_RESPONSE_PARSE_TRUNCATED):
        raise Trouble(f"{model}: {Failure(answer.failure)}")
    return f"{model} answered in {answer.seconds:.1f} s, for {answer.input_tokens + answer.output_tokens} tokens"


_CHECKS: dict[str, Callable[[Settings], str]] = {
    "settings": _settings,
    "broker": _broker,
    "topology": _topology,
    "consumers": _consumers,
    "database": _database,
    "redis": _redis,
    "spring": _spring,
    "analysis model": partial(_model, Kind.ANALYSIS),
    "posting model": partial(_model, Kind.POSTING),
}
