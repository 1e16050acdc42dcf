"""The circuit breaker and the pacing in front of one model."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from jobdri_tasks.failures import Code, Failure, Retry
from jobdri_tasks.llm.limits import Bucket, retry_after_s
from jobdri_tasks.llm.protocol import Answer

OPENS_AFTER_FAILURES = 5
PROBE_EVERY_S, ACCOUNT_PROBE_EVERY_S = 2, 15
HOLD_AT_MOST_S = 2  # a longer wait for the rate limit is spent in the broker, not on a thread
_ACCOUNT_TROUBLE = (Code.AI_RUNTIME_AUTH_KEY, Code.AI_RUNTIME_AUTH_QUOTA)
_RATE_LIMIT = Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT


class HeldBack(Failure):
    """No call was made, so no attempt is spent."""


class Size(NamedTuple):
    """Of a request. One with an image has no `text_bytes`, since its length says nothing of its tokens."""

    text_bytes: int
    output_cap: int


@dataclass
class Circuit:
    failures: int = 0  # in a row
    code: str = ""  # of the last one
    probe_at: float = 0
    changed_at: float = 0

    @property
    def is_open(self) -> bool:
        return self.failures >= OPENS_AFTER_FAILURES

    def hold(self, now: float) -> None:
        self.probe_at = now + (ACCOUNT_PROBE_EVERY_S if Code[self.code] in _ACCOUNT_TROUBLE else PROBE_EVERY_S)
        self.changed_at = now


class Gate:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self.circuit = Circuit()
        self.worked_at = clock()  # when a call last came back
        self._paused_until = 0.0
        # `guess` counts requests, for a provider that refuses calls without stating its limit.
        self._buckets = {"tokens": Bucket(), "requests": Bucket(), "guess": Bucket()}
        self._slowed_at = 0.0
        self._tokens_per_byte = 0.25
        # How much of a call's output cap the provider counts against its limit, besides the input.
        self._cap_weight = 1.0
        self._usual_batch_s = 0.1
        self._line_ends_at = {False: 0.0, True: 0.0}

    def admit(self, sizes: Sequence[Size], *, yields: bool = False) -> list[float]:
        """How long each request must wait. Behind an open circuit only the first may go.

        Raises `HeldBack` when none may. A caller that `yields` goes only when nobody is waiting.
        """
        with self._lock:
            now = self._clock()
            if self.circuit.is_open and now < self.circuit.probe_at:
                raise HeldBack(Code[self.circuit.code], retry_after_s=PROBE_EVERY_S * random.uniform(0.5, 1))
            pause_s = max(self._paused_until - now, 0)
            backlog_s = max(pause_s, *(bucket.wait_s(now) for bucket in self._buckets.values()))
            if backlog_s > (0 if yields else HOLD_AT_MOST_S):
                raise HeldBack(_RATE_LIMIT, retry_after_s=self._place_in_line(now, backlog_s, yields))
            if self.circuit.is_open and sizes:
                self.circuit.hold(now)
                sizes = sizes[:1]
            waits_s = [max(pause_s, self._take(size, now)) for size in sizes]
            if waits_s and backlog_s:
                self._cap_weight *= 0.99  # until a refusal says otherwise, the pace may be too careful
                self._usual_batch_s += (waits_s[-1] - backlog_s - self._usual_batch_s) / 8
            return waits_s

    def _take(self, size: Size, now: float) -> float:
        tokens = size.text_bytes * self._tokens_per_byte + size.output_cap * self._cap_weight
        return max(bucket.take(tokens if name == "tokens" else 1, now) for name, bucket in self._buckets.items())

    def _place_in_line(self, now: float, backlog_s: float, yields: bool) -> float:
        """Spreads the waiting runs over the time that they will need, a little early, so that none has to poll."""
        soonest = now + max(backlog_s - HOLD_AT_MOST_S / 2, 0.2)
        self._line_ends_at[yields] = max(self._line_ends_at[yields] + 0.7 * self._usual_batch_s, soonest)
        return self._line_ends_at[yields] - now

    def learn(self, answer: Answer, size: Size) -> None:
        with self._lock:
            now, code = self._clock(), answer.failure
            self._buckets["requests"].learn(answer.headers, "requests", answer.sent_at)
            drawn = self._buckets["tokens"].learn(answer.headers, "tokens", answer.sent_at)
            if code is None or not (code.retry is Retry.OUTAGE or code in _ACCOUNT_TROUBLE):
                self._worked(now)
                if size.text_bytes and answer.input_tokens:
                    self._tokens_per_byte += (answer.input_tokens / size.text_bytes - self._tokens_per_byte) / 8
                    # This call cannot have cost more than is missing from the bucket.
                    self._cap_weight = min(self._cap_weight, max(drawn - answer.input_tokens, 0) / size.output_cap)
                return
            if pause_s := retry_after_s(answer.headers):
                self._paused_until = max(self._paused_until, now + pause_s)
            if code is _RATE_LIMIT and now > self._slowed_at + 1:  # a burst of refusals is one lesson
                self._slow_down(now)
            if code is not _RATE_LIMIT or not pause_s:
                self.circuit.failures += OPENS_AFTER_FAILURES if code in _ACCOUNT_TROUBLE else 1
                self.circuit.code = code.name
                self.circuit.hold(now)

    def _slow_down(self, now: float) -> None:
        guess, self._slowed_at = self._buckets["guess"], now
        if self._buckets["tokens"].per_s:
            self._cap_weight = min(self._cap_weight + 0.15, 3)
        else:
            guess.per_s, guess.depth_s = max(guess.per_s * 0.7, 1) if guess.per_s else 20, 0.5

    def _worked(self, now: float) -> None:
        self.worked_at = now
        if self.circuit.failures:
            self.circuit = Circuit(changed_at=now)
        guess = self._buckets["guess"]
        guess.per_s = guess.per_s * 1.02 if guess.per_s < 1000 else 0

    def merge(self, shared: dict[str, Any] | None) -> dict[str, Any]:
        """Takes in what other processes know, and returns that together with what this one knows."""
        with self._lock:
            if shared:
                self.circuit = max(self.circuit, Circuit(**shared["circuit"]), key=lambda circuit: circuit.changed_at)
                is_newer = shared["workedAt"] > self.worked_at or shared["pausedUntil"] > self._paused_until
                self.worked_at = max(self.worked_at, shared["workedAt"])
                self._paused_until = max(self._paused_until, shared["pausedUntil"])
                for name, mine in self._buckets.items():
                    theirs = Bucket(**shared[name])
                    mine.full_at = max(mine.full_at, theirs.full_at + mine.unshared_s)
                    if theirs.per_s and (is_newer or (name != "guess" and not mine.per_s)):
                        mine.per_s, mine.depth_s = theirs.per_s, theirs.depth_s
            for bucket in self._buckets.values():
                bucket.unshared_s = 0
            known = {"circuit": asdict(self.circuit), "workedAt": self.worked_at, "pausedUntil": self._paused_until}
            return known | {name: asdict(bucket) for name, bucket in self._buckets.items()}
