"""The engine's entrance for HTTP runs. A result goes nowhere by itself: it becomes candidates for a person to judge."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from jobdri_tasks.analysis.values import Analysis
from jobdri_tasks.postings.values import Category, Ingest
from jobdri_tasks.review.journal import Actor, ActorType, Event, audit, emit, new_id
from jobdri_tasks.review.runs import company_of, subject
from jobdri_tasks.review.states import CandidateStatus, TaskKind
from jobdri_tasks.review.tables import candidates
from jobdri_tasks.review.values import Content, Draft, Item, is_blank
from jobdri_tasks.runs.entrance import Entrance
from jobdri_tasks.runs.run import Kind, Run, Status

_TITLE_CHARS = 80


class ReviewEntrance(Entrance):
    allows_fallback = False

    def __init__(self, categories: Sequence[Category]) -> None:
        super().__init__(categories)
        self.on_finish = self._record_outcome

    def _record_outcome(self, connection: sa.Connection, run: Run) -> None:
        actor = Actor(company_of(run), ActorType.SYSTEM, "engine", run.request_id or new_id())
        if run.status is not Status.SUCCEEDED:
            audit(connection, actor, "AI_RUN_FAILED", subject(run), errorCode=run.error_code)
            emit(connection, actor, Event.RUN_FAILED, subject(run))
            return
        is_analysis = run.kind is Kind.ANALYSIS
        shared = {
            "run_id": run.id,
            "kind": TaskKind.REVISION if is_analysis else TaskKind.POSTING_DRAFT,
            "status": CandidateStatus.PROPOSED,
            "created_at": run.finished_at,
        }
        for position, content in enumerate(self._revisions(run) if is_analysis else [_draft(run)]):
            own = {"id": new_id(), "position": position, "content": content.wire()}
            connection.execute(candidates.insert(), shared | own)
        audit(connection, actor, "AI_RUN_SUCCEEDED", subject(run), outcome=run.outcome)
        emit(connection, actor, Event.RUN_SUCCEEDED, subject(run))

    def _revisions(self, run: Run) -> Iterator[Content]:
        context, analysis = self.context(run), Analysis.model_validate(run.work["result"])
        for asked in context.questions:
            if is_blank(asked.answer):
                continue
            notes = [note for note in analysis.question_analyses if note.question_id == asked.question_id]
            yield Content(
                title=" ".join(asked.question.split())[:_TITLE_CHARS] or f"문항 {asked.question_id}",
                message=analysis.feedback,
                items=[Item.model_validate(note.wire()) for note in notes],
                applies_to=" · ".join(filter(None, [context.company_name, context.job_title])),
                **vars(asked),
            )


def _draft(run: Run) -> Content:
    """Below the confidence threshold nothing was generated, so the draft is the extracted text, with no category."""
    ingest = Ingest.model_validate(run.work["result"])
    draft = Draft.model_validate(ingest.extracted.wire() | (ingest.generated.wire() if ingest.generated else {}))
    return Content(
        title=draft.posting_name, posting=draft, classification=ingest.classification if ingest.generated else None
    )
