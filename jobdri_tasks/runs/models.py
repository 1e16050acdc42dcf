"""Gives each step its model, and knows how long the provider's current trouble may still last."""

import threading
import time
from typing import TYPE_CHECKING

from jobdri_tasks.db.database import Database
from jobdri_tasks.llm.accounting import Accounts
from jobdri_tasks.llm.asking import Asking
from jobdri_tasks.llm.gate import Gate
from jobdri_tasks.llm.replies import Replies
from jobdri_tasks.runs.run import Kind, Run, Source
from jobdri_tasks.settings import Settings

if TYPE_CHECKING:
    from jobdri_tasks.llm.provider import Provider

_LAST_CALL_S = 12  # what a call still gets when the outage limit is about to pass
_REPAIRS_WAIT_S = 20
_REPAIRS_AT_LEAST_S = 20


class Models:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._settings, self._replies = settings, Replies(db)
        self._names = {kind: kind.model(settings) for kind in Kind}
        self.gates = {name: Gate() for name in self._names.values()}
        self._provider: Provider | None = None
        self._opening = threading.Lock()

    def provider(self) -> "Provider":
        """Opened on first use: the SDK takes a second to import, and intake and delivery never need it."""
        with self._opening:
            if self._provider is None:
                from jobdri_tasks.llm.provider import Provider

                self._provider = Provider(self._settings)
            return self._provider

    def close(self) -> None:
        if self._provider:
            self._provider.close()

    def for_step(self, run: Run, *, allows_fallback: bool) -> Asking:
        name, timeout_s = self._names[run.kind], self._settings.openai_timeout_seconds
        return Asking(
            provider=self.provider(),
            gate=self.gates[name],
            replies=self._replies,
            accounts=Accounts(self._settings, name, run.kind.label),
            model=name,
            owner=run.owner,
            run_id=run.id,
            deadline_s=lambda: min(timeout_s, max(self.outage_left_s(run), 0) + _LAST_CALL_S),
            allows_fallback=allows_fallback,
            yields=run.source is Source.HTTP,
            waits_for_repairs=time.time() - (run.failing_since or time.time()) < _REPAIRS_WAIT_S,
            repairs_s=max(timeout_s / 3, _REPAIRS_AT_LEAST_S),
        )

    def outage_left_s(self, run: Run) -> float:
        """An outage counts from the run's first trouble or the last call that worked, whichever is later."""
        now = time.time()
        began = max(run.failing_since or now, self.gates[self._names[run.kind]].worked_at)
        return began + self._settings.outage_limit_s - now
