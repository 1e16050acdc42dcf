"""Results that the previous worker could not deliver, left as files. Each becomes a run at its `deliver` step."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jobdri_tasks.observe import logs
from jobdri_tasks.runs import store
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.reporting import describing
from jobdri_tasks.runs.run import Kind, Run, Step
from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.messages import Origin, Unusable

_KINDS = {"ANALYSIS_COMPLETE": Kind.ANALYSIS, "JOB_POSTING_FINALIZE": Kind.POSTING}


class Spool:
    """A file is deleted only once its task is over. One that cannot be read stays, and is reported once."""

    def __init__(self, engine: Engine, dispatch: Callable[[Run], None]) -> None:
        self._engine, self._dispatch = engine, dispatch
        self._unreadable: set[Path] = set()
        self._has_pending, self._scanned_at = False, 0.0

    def scan(self) -> None:
        """To be called every second. It reads the folder that often only while deliveries are pending."""
        settings = self._engine.settings
        if (
            not self._has_pending
            and time.time() - self._scanned_at < settings.app_worker_recovery_poll_interval_seconds
        ):
            return
        files = sorted(settings.app_worker_recovery_spool_dir.glob("*.json"))
        if set(files) - self._unreadable and not self._has_pending:
            logs.info("worker.recovery.scan.started", fileCount=len(files))
        self._has_pending, self._scanned_at = any([self._is_pending(path) for path in files]), time.time()  # noqa: C419

    def _is_pending(self, path: Path) -> bool:
        try:
            run = _read(path, self._engine.settings)
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, Unusable) as error:
            if path not in self._unreadable:
                logs.error("worker.recovery.spool.read_failed", path=path.name, exception=logs.describe(error))
            self._unreadable.add(path)
            return False
        known = store.get(self._engine.db, run.id)
        if known and known.finished_at:
            entrance = self._engine.entrances[run.source]
            if "spooled" in known.work or not entrance.is_wanted_again(known, run, Step.INTAKE):
                with suppress(OSError):  # a folder that is read-only must not hold up its other files
                    path.unlink()
                return False
            with self._engine.db.transaction() as connection:
                is_ours = bool(store.reopen(connection, known, step=run.step, work=run.work, input=run.input))
        else:
            is_ours = not known and self._engine.add(run)
        if is_ours:
            with describing(run):
                logs.info("worker.recovery.replay_pending")
            self._dispatch(run)
        return True


def _read(path: Path, settings: Settings) -> Run:
    record = json.loads(path.read_bytes())
    payload = record["payload"]
    message = {
        **{name: record.get(name) for name in ("taskId", "messageId", "requestId", "retryCount")},
        **{name: payload.get(name) for name in ("userId", "mockApplyId")},
        "taskType": _KINDS[record["deliveryKind"]],
        "rawText": (payload.get("extracted") or {}).get("rawText"),
    }
    run = Origin(json.dumps(message).encode(), {}).new_run(settings)
    run.step, run.work = Step.DELIVER, {"spooled": True, "reused": {"kind": record["deliveryKind"], "payload": payload}}
    return run
