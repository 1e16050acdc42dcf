"""The steps that ask the model. Each reads from the run and its entrance, and adds its output to `run.work`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from jobdri_tasks.analysis.pipeline import analyse
from jobdri_tasks.llm.port import Checked, Model, T
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.postings.classify import classify
from jobdri_tasks.postings.extract import extract
from jobdri_tasks.postings.generate import generate
from jobdri_tasks.postings.values import Extracted, Ingest
from jobdri_tasks.runs.entrance import Entrance
from jobdri_tasks.runs.run import Run, Step
from jobdri_tasks.settings import Settings


@dataclass
class Steps:
    """Like `Entrance.deliver`, a step may return one to go on at instead of the next."""

    run: Run
    entrance: Entrance
    model: Model
    settings: Settings

    def take(self) -> Step | None:
        step: Callable[[], Step | None] = getattr(self, self.run.step)
        return step()

    def analyse(self) -> None:
        context = self.entrance.context(self.run)
        logs.info("worker.analysis.started", questionCount=len(context.questions))
        checked = analyse(context, self.model, max_prompt_chars=self.settings.app_worker_analysis_prompt_max_chars)
        self.run.work["result"] = self._counted(checked).wire()
        self.run.outcome = "COMPLETED"
        logs.info("worker.analysis.completed", repaired=checked.repaired, leftOut=checked.left_out)

    def extract(self) -> None:
        raw_text, image_urls = self.entrance.posting(self.run)
        self.run.work["extracted"] = self._counted(extract(raw_text, image_urls, self.model)).wire()

    def classify(self) -> Step | None:
        extracted = Extracted.model_validate(self.run.work["extracted"])
        candidates = self.entrance.candidates(self.run, extracted)
        classification = classify(extracted, candidates, self.model)
        self.run.work["result"] = Ingest(
            extracted=extracted, candidates=candidates, classification=classification
        ).wire()
        del self.run.work["extracted"]
        if classification.confidence >= self.settings.job_posting_classification_confidence_threshold:
            return None
        self.run.outcome = "LOW_CONFIDENCE"
        return Step.DELIVER

    def generate(self) -> None:
        ingest = Ingest.model_validate(self.run.work["result"])
        ingest.generated = self._counted(generate(ingest.extracted, ingest.classification, self.model))
        self.run.work["result"] = ingest.wire()
        self.run.outcome = "COMPLETED"

    def _counted(self, checked: Checked[T]) -> T:
        self._count("repaired", checked.repaired)
        self._count("left_out", checked.left_out)
        return checked.value

    def _count(self, action: Literal["repaired", "left_out"], counts: Counter[str]) -> None:
        for item, count in (+counts).items():
            metrics.ITEMS.add(self.run.kind.label, item, action, amount=count)
            tally = self.run.work.setdefault(action, {})
            tally[item] = tally.get(item, 0) + count
