"""What differs between the ways in: where a run's input comes from, and where its outcome goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from jobdri_tasks.analysis.values import Context
from jobdri_tasks.db.leases import Leases
from jobdri_tasks.failures import Code
from jobdri_tasks.postings.values import Candidate, Category, Extracted
from jobdri_tasks.runs.run import Run, Status, Step, Work


class Over(Exception):
    """The job has ended elsewhere, so the run stops with nothing to deliver."""

    def __init__(self, status: Status, code: Code | None = None) -> None:
        self.status, self.code = status, code


@dataclass
class Claim:
    """A run under this thread's lease. Changes to `run.work` and `run.heartbeat_at` are written when the step ends."""

    run: Run
    leases: Leases
    is_redelivered: bool = False

    def note(self, work: Work) -> None:
        """Writes to `run.work` at once, ahead of an effect that a successor has to know about."""
        self.run.work |= work
        self.leases.write(self.run.id, self.run.fence, {"work": self.run.work})


class Entrance:
    """The defaults suit a run that holds its own input: `{"context": ...}` or `{"rawText": ..., "imageUrls": ...}`.

    Any method may raise `Failure`, `Postponed` or `Over`.
    """

    allows_fallback = True
    keeps_text = True  # whether a run that succeeded still needs its input and result
    # Called with the finished run, in the transaction that finishes it.
    on_finish: Callable[[sa.Connection, Run], None] | None = None

    def __init__(self, categories: Sequence[Category] = ()) -> None:
        self._categories = categories

    def intake(self, claim: Claim) -> Step | None:
        """Like `deliver`, returns a step to go on at instead of the next one."""
        return None

    def before_spending(self, run: Run) -> None:
        """Called ahead of each step that asks the model."""

    def context(self, run: Run) -> Context:
        return Context.model_validate(run.input["context"])

    def posting(self, run: Run) -> tuple[str, list[str]]:
        """The posting's text and image URLs."""
        return run.input.get("rawText") or "", run.input.get("imageUrls") or []

    def candidates(self, run: Run, extracted: Extracted) -> list[Candidate]:
        from jobdri_tasks.postings.categories import shortlist

        return shortlist(extracted, self._categories)

    def deliver(self, claim: Claim) -> Step | None:
        """Hands over `run.work["result"]`, or `run.failure`."""
        return None

    def is_wanted_again(self, finished: Run, arrived: Run, step: Step) -> bool:
        """Whether a message for a finished run is more than a late copy."""
        return False

    def keep_alive(self, run: Run) -> None:
        """Called often for a run that cannot move because the database is down."""
