"""Chores that repeat on a thread of their own."""

import threading
from collections.abc import Callable

from jobdri_tasks.observe import logs


class Chore:
    """Calls `work` now and then every `interval_s`, or sooner when it returns True. An error only skips a turn."""

    def __init__(self, name: str, interval_s: float, work: Callable[[], bool | None]) -> None:
        self._name, self._interval_s, self._work = name, interval_s, work
        self._woken = threading.Event()
        self._stopped = False
        threading.Thread(target=self._repeat, name=name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _repeat(self) -> None:
        was_failing = False
        while not self._stopped:
            self._woken.clear()
            try:
                has_more, was_failing = self._work(), False
            except Exception as error:
                if not was_failing:
                    logs.warning("worker.chore.failed", chore=self._name, exception=logs.describe(error))
                has_more, was_failing = False, True
            if not has_more:
                self._woken.wait(self._interval_s)
