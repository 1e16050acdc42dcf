"""Shares the gates between processes through Redis, in the background, so that no call ever waits for Redis."""

import hashlib
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import redis

from jobdri_tasks.llm.gate import Gate
from jobdri_tasks.settings import Settings

SHARE_EVERY_S = 0.25
_FORGET_AFTER_S = 300


class Sharing:
    def __init__(self, settings: Settings, gates: Mapping[str, Gate]) -> None:
        self._redis = redis.Redis.from_url(str(settings.redis_url), socket_timeout=2, socket_connect_timeout=2)
        # Limits and trouble belong to an account, so a new key starts with a closed circuit.
        account = hashlib.sha256(f"{settings.openai_base_url} {settings.openai_api_key}".encode()).hexdigest()[:16]
        self._gates = {f"jobdri:gate:{account}:{model}": gate for model, gate in gates.items()}

    def exchange(self) -> None:
        for key, gate in self._gates.items():
            self._redis.transaction(partial(_merge, key, gate), key)


def _merge(key: str, gate: Gate, pipeline: Any) -> None:
    merged = gate.merge(json.loads(pipeline.get(key) or "null"))
    pipeline.multi()
    pipeline.set(key, json.dumps(merged), ex=_FORGET_AFTER_S)
