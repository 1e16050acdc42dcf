"""Whether and when a failed step runs again. The only retry policy: the SDK's and Celery's own are off."""

import random

from jobdri_tasks.failures import Failure, Retry
from jobdri_tasks.runs.run import Run

_FIRST_DELAY_S, _LONGEST_DELAY_S = 1, 4


class Postponed(Exception):
    """The step has to wait for something that is no fault of the run. It spends no attempt."""

    def __init__(self, why: str, delay_s: float) -> None:
        super().__init__(why, delay_s)
        self.why, self.delay_s = why, delay_s


def backoff_s(failures: int, first_s: float, longest_s: float) -> float:
    """Doubles with each failure, up to the longest, with up to 20% of jitter."""
    return min(first_s * 2.0 ** min(max(failures - 1, 0), 30), longest_s) * random.uniform(0.8, 1)


def delay_s(failure: Failure, run: Run, *, attempted: bool, run_left_s: float, outage_left_s: float) -> float | None:
    """Seconds until the next try, or None to give up.

    `attempted` is False when the call was held back by the circuit or by pacing. `run_left_s` is what remains of the
    outage limit since this run's trouble began; `outage_left_s` is the same, but starts over whenever any call works.
    """
    is_spent = attempted and run.retry_count >= run.max_retries
    if attempted and failure.code.retry is not Retry.OUTAGE:
        if is_spent or failure.code.retry is Retry.NEVER:
            return None
    elif outage_left_s <= 0 or (is_spent and run_left_s <= 0):
        return None
    own_s = backoff_s(run.retry_count + 1, _FIRST_DELAY_S, _LONGEST_DELAY_S) if attempted else 0
    return min(max(own_s, failure.retry_after_s), max(outage_left_s, own_s))
