"""The limits on a request's size, nesting and rate, and on a company's backlog."""

import asyncio
import json
import math
import re
import threading
import time
import unicodedata
from collections import Counter
from typing import Any, NoReturn

import sqlalchemy as sa
from starlette.requests import ClientDisconnect, Request

from jobdri_tasks.review.refusals import Refusal
from jobdri_tasks.runs.store import LIVE, runs
from jobdri_tasks.text.clean import UNSTORABLE, clean

MAX_BODY_BYTES = 1_048_576
MAX_DEPTH = 16
MAX_VALUES = 10_000
MAX_UNFINISHED_RUNS = 5_000
BURST_S = 10  # a rate limit lets this many seconds' worth of requests come at once
_BODY_TIMEOUT_S = 30
_RECOUNT_AFTER_S = 1
_BACKLOG_RETRY_S = 10
_FORGET_ABOVE = 10_000  # names that a rate limit remembers
_UNSTORABLE = re.compile(f"[{UNSTORABLE}]")
_SYMBOL_RUN = re.compile(r"[^\w\x00-\x7f]{32,}")
_WHOSE = runs.c.owner.concat("").label("whose")  # or SQLite may read every run, in the order of the owners' index
_UNFINISHED = sa.select(_WHOSE, sa.func.count().label("total")).where(LIVE).group_by(_WHOSE)


class RateLimit:
    """A token bucket for each name, in this process."""

    def __init__(self, per_s: float) -> None:
        self._per_s, self._lock = per_s, threading.Lock()
        self._full_at: dict[str, float] = {}

    def take(self, name: str) -> None:
        with self._lock:
            now = time.monotonic()
            debt_s = max(self._full_at.get(name, now) - now, 0)
            if debt_s >= BURST_S:
                detail = f"The limit is {self._per_s:g} such requests a second."
                raise Refusal(429, "RATE_LIMITED", detail, retryAfter=math.floor(debt_s - BURST_S) + 1)
            if len(self._full_at) > _FORGET_ABOVE:
                self._full_at = {other: at for other, at in self._full_at.items() if at > now}
            self._full_at[name] = now + debt_s + 1 / self._per_s


class Backlog:
    """Companies share one queue, so this bounds how long one of them can hold up the others.

    The runs are counted once a second, and in between this process adds its own.
    """

    def __init__(self) -> None:
        self._lock, self._counted_at = threading.Lock(), -math.inf
        self._unfinished: Counter[str] = Counter()

    def take(self, connection: sa.Connection, owner: str) -> None:
        """Call it last in the transaction that has queued a run, so that a refused command takes no place."""
        with self._lock:
            if time.monotonic() - self._counted_at < _RECOUNT_AFTER_S:
                self._unfinished[owner] += 1
            else:
                self._unfinished = Counter({row.whose: row.total for row in connection.execute(_UNFINISHED)})
                self._counted_at = time.monotonic()
            if self._unfinished[owner] > MAX_UNFINISHED_RUNS:
                detail = f"A company may have {MAX_UNFINISHED_RUNS:,} unfinished runs. Wait for some, or cancel them."
                raise Refusal(429, "TOO_MANY_UNFINISHED_RUNS", detail, retryAfter=_BACKLOG_RETRY_S)


async def read_body(request: Request) -> bytes:
    too_large = Refusal(413, "PAYLOAD_TOO_LARGE", f"A body may have at most {MAX_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, "REQUEST_TIMEOUT", f"The body did not arrive within {_BODY_TIMEOUT_S} s.") from None
    return bytes(body)


def storable(text: str) -> str:
    """Without what no person types: NUL, lone surrogates, and piles of accents, which take quadratic time to count."""
    return _SYMBOL_RUN.sub(_without_piles, _UNSTORABLE.sub("", text))


def _without_piles(run: re.Match[str]) -> str:
    return clean(run[0]) if any(unicodedata.category(sign)[0] == "M" for sign in run[0]) else run[0]


def checked_json(body: bytes) -> bytes:
    """The same JSON, if it is within the limits, with every string storable. A blank or null body is `{}`."""
    too_complex = Refusal(400, "JSON_TOO_COMPLEX", f"JSON may nest {MAX_DEPTH} deep and hold {MAX_VALUES:,} values.")
    count = 0

    def checked(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise too_complex
        if isinstance(value, dict):
            return {storable(name): checked(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list):
            return [checked(item, depth + 1) for item in value]
        return storable(value) if isinstance(value, str) else value

    try:
        given = json.loads(body) if body.strip() else None
        return json.dumps({} if given is None else checked(given, 0), allow_nan=False).encode()
    except RecursionError:
        raise too_complex from None
    except json.JSONDecodeError as error:
        _malformed(f"{error.msg}, at line {error.lineno}, column {error.colno}")
    except UnicodeDecodeError:
        _malformed("it is not UTF-8")
    except ValueError:
        _malformed("a number is out of range")


def _malformed(why: str) -> NoReturn:
    raise Refusal(400, "MALFORMED_JSON", f"The body is not valid JSON: {why}.") from None
