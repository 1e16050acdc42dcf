"""What the provider's headers say of its rate limits, kept as buckets that refill at a steady rate."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_UNIT_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_WINDOW_S = 60  # limits are per minute
_LONGEST_PAUSE_S = 60  # after this one call finds out whether a longer `Retry-After` still holds


@dataclass
class Bucket:
    per_s: float = 0  # 0 while no limit is known
    depth_s: float = 0  # how long it takes to fill
    full_at: float = 0  # later than `depth_s` from now when calls are waiting their turn
    unshared_s: float = 0  # taken since other processes last heard from this one

    def wait_s(self, now: float) -> float:
        return max(self.full_at - self.depth_s - now, 0) if self.per_s else 0

    def take(self, amount: float, now: float) -> float:
        """Reserves the amount, and returns how long its call has to wait."""
        if self.per_s:
            cost_s = min(amount / self.per_s, _WINDOW_S / 2)
            self.full_at = max(self.full_at, now) + cost_s
            self.unshared_s += cost_s
        return self.wait_s(now)

    def learn(self, headers: Mapping[str, str], unit: str, sent_at: float) -> float:
        """Follows the `x-ratelimit-*` headers for `tokens` or `requests`, which count other clients' calls too.

        Returns how much they say is missing from the bucket: infinity if they say nothing.
        """
        limit, remaining = (headers.get(f"x-ratelimit-{name}-{unit}", "") for name in ("limit", "remaining"))
        if limit.isdecimal() and remaining.isdecimal() and int(limit):
            parts = _DURATION.findall(headers.get(f"x-ratelimit-reset-{unit}", ""))
            refill_s = min(sum(float(number) * _UNIT_S[name] for number, name in parts), _WINDOW_S)
            self.per_s = int(limit) / _WINDOW_S
            self.depth_s = min(int(remaining) / self.per_s + refill_s, _WINDOW_S)
            self.full_at = max(self.full_at, sent_at + refill_s)
            return refill_s * self.per_s
        return math.inf


def retry_after_s(headers: Mapping[str, str]) -> float:
    """The pause that the provider asks for, or 0."""
    pause_s = 0.0
    with suppress(ValueError):
        if "retry-after-ms" in headers:
            pause_s = float(headers["retry-after-ms"]) / 1000
        elif value := headers.get("retry-after"):
            pause_s = parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value)
    return min(pause_s, _LONGEST_PAUSE_S) if pause_s > 0 else 0
