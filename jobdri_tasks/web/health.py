"""Watches what the worker depends on, in the background, so that `/health` and `/metrics` answer at once."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from jobdri_tasks.background import Chore
from jobdri_tasks.broker.depth import Depth, depth
from jobdri_tasks.broker.topology import Topology, connection
from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.observe import logs, pulse
from jobdri_tasks.runs import upkeep
from jobdri_tasks.settings import Settings

_CHECK_EVERY_S = 1
_NO_ANSWER_AFTER_S = 6
_PULSE_IS_FRESH_S = 4


class Watch:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._settings, self._db, self.topology = settings, db, Topology(settings)
        self._broker: Any = None
        self._is_migrated = False
        self._checked = {"broker": (0.0, "not reached yet"), "database": (0.0, "not reached yet")}
        self.queues: dict[str, Depth] = {}
        self.undelivered = 0
        Chore("watch-broker", _CHECK_EVERY_S, partial(self._check, "broker", self._ask_broker))
        Chore("watch-database", _CHECK_EVERY_S, partial(self._check, "database", self._ask_database))

    def problems(self) -> dict[str, str]:
        """What is wrong, by part. A check that hangs counts as failed."""
        now = time.time()
        found = {
            part: problem or "no answer"
            for part, (at, problem) in self._checked.items()
            if problem or now - at > _NO_ANSWER_AFTER_S
        }
        consumed = () if "broker" in found else self.topology.consumed
        if idle := [name for name in consumed if not self.queues[name].consumers]:
            found["consumers"] = f"no consumer on {', '.join(idle)}"
        elif pulse.is_supervised():  # a replica's consumers say nothing of this one's
            ages_s = pulse.ages_s(pulse.folder(self._settings))
            alive = sum(age_s < pulse.SILENT_AFTER_S for name, age_s in ages_s.items() if name != pulse.process_name())
            can_tell = ages_s.get(pulse.process_name(), math.inf) < _PULSE_IS_FRESH_S  # not in an unwritable folder
            if can_tell and alive < len(self.topology.roles):
                found["consumers"] = f"{alive} of {len(self.topology.roles)} worker processes are making progress"
        return found

    def _check(self, part: str, ask: Callable[[], None]) -> None:
        problem = ""
        try:
            ask()
        except Exception as error:
            problem = f"unavailable ({type(error).__name__})"
            if problem != self._checked[part][1]:
                code, advice = f"{part.upper()}_UNAVAILABLE", "`jobdri doctor` says why"
                logs.warning("worker.chore.failed", errorCode=code, detail=advice, exception=logs.describe(error))
        self._checked[part] = time.time(), problem

    def _ask_broker(self) -> None:
        broker, self._broker = self._broker or connection(self._settings), None
        try:
            names = [*self.topology.consumed, *self.topology.waiting, *self.topology.dead_letters.values()]
            self.queues = {name: depth(broker.default_channel, name) for name in names}
        except Exception:
            broker.collect()
            raise
        self._broker = broker

    def _ask_database(self) -> None:
        if not self._is_migrated:
            schema.migrate(self._db)
            self._is_migrated = True
        spooled = sum(1 for _ in self._settings.app_worker_recovery_spool_dir.glob("*.json"))
        self.undelivered = max(upkeep.count_undelivered(self._db), spooled)
