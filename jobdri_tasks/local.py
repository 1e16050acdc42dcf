"""Runs the tasks in this process, on a throwaway database, with no broker and no Spring."""

import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic

from jobdri_tasks import runtime, tasks
from jobdri_tasks.analysis.values import Analysis, Context
from jobdri_tasks.db.database import Database, metadata
from jobdri_tasks.failures import Failure
from jobdri_tasks.llm.accounting import price
from jobdri_tasks.llm.port import R
from jobdri_tasks.postings.values import Ingest
from jobdri_tasks.runs import store
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.entrance import Entrance
from jobdri_tasks.runs.run import STEPS, Kind, Run, Source
from jobdri_tasks.settings import Settings

OnStep = Callable[[str], object] | None


@dataclass
class Done(Generic[R]):
    value: R
    seconds: float
    input_tokens: int
    output_tokens: int
    usd: float | None  # None for a model with no known price
    repaired: Counter[str]
    left_out: Counter[str]
    fallbacks: int


class Local:
    """Safe to use from several threads. A run that fails raises its `Failure`."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._settings = engine, engine.settings

    def analyse(self, context: Context, on_step: OnStep = None) -> Done[Analysis]:
        return self._run(Kind.ANALYSIS, {"context": context.wire()}, Analysis, on_step)

    def ingest(self, raw_text: str, image_urls: Sequence[str] = (), on_step: OnStep = None) -> Done[Ingest]:
        return self._run(Kind.POSTING, {"rawText": raw_text, "imageUrls": list(image_urls)}, Ingest, on_step)

    def _run(self, kind: Kind, given: dict[str, Any], result: type[R], on_step: OnStep) -> Done[R]:
        run_id, began = str(uuid.uuid4()), time.monotonic()
        run = Run(
            id=run_id,
            kind=kind,
            source=Source.SHELL,
            owner=f"shell:{run_id}",
            max_retries=kind.max_retries(self._settings),
            input=given,
            step=STEPS[kind][1],
        )
        self._engine.add(run)
        token = runtime.local_engine.set(self._engine)
        try:
            while not run.finished_at:
                if on_step and not run.failure:
                    on_step(run.step.value)
                tasks.TASKS[run.step].apply((run_id,)).get(disable_sync_subtasks=False)
                run = store.get(self._engine.db, run_id) or run
        finally:
            runtime.local_engine.reset(token)
        if run.failure:
            raise Failure(run.failure)
        return Done(
            value=result.model_validate(run.work["result"]),
            seconds=time.monotonic() - began,
            input_tokens=run.total("inputTokens"),
            output_tokens=run.total("outputTokens"),
            usd=run.total("usd") if price(self._settings, kind.model(self._settings)) else None,
            repaired=Counter(run.work.get("repaired", {})),
            left_out=Counter(run.work.get("left_out", {})),
            fallbacks=run.total("fallbacks"),
        )


@contextmanager
def session(settings: Settings) -> Iterator[Local]:
    settings.require("openai_api_key")
    entrances = {Source.SHELL: Entrance(runtime.categories(settings))}
    with tempfile.TemporaryDirectory(prefix="jobdri-") as folder:
        db = Database(f"sqlite:///{folder}/runs.db")
        metadata.create_all(db.engine)
        engine = Engine(settings, db, entrances)
        try:
            yield Local(engine)
        finally:
            engine.models.close()
            db.engine.dispose()
