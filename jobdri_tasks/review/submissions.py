"""A client's commands on runs: submit, retry, cancel, and decide on the candidates."""

from typing import Any

import sqlalchemy as sa

from jobdri_tasks.review import reading, runs, views, workflow
from jobdri_tasks.review.journal import Actor, audit
from jobdri_tasks.review.refusals import check_version, forbidden_transition, not_found
from jobdri_tasks.review.states import CandidateStatus
from jobdri_tasks.review.tables import candidates, tasks
from jobdri_tasks.review.values import AnalysisInput, AnalysisRequest, Command, Decisions, IngestRequest, PostingInput
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Kind, Run, Status
from jobdri_tasks.settings import Settings


def submit(
    connection: sa.Connection, actor: Actor, request: AnalysisRequest | IngestRequest, settings: Settings
) -> views.Accepted:
    kind, given = Kind(request.type), request.input
    stored = {"context": _context(connection, actor, given)} if isinstance(given, AnalysisInput) else given.wire()
    run = runs.submit(connection, actor, kind, stored, kind.max_retries(settings))
    return views.Accepted.model_validate(vars(run) | {"ai_run_id": run.id})


def _context(connection: sa.Connection, actor: Actor, given: AnalysisInput) -> dict[str, Any]:
    """A `questionId` is the question's place in the request, from 1."""
    questions = [asked.wire() | {"questionId": place} for place, asked in enumerate(given.questions, 1)]
    if given.posting:
        return given.posting.wire() | {"questions": questions}
    task = reading.owned(connection, actor, tasks, given.posting_id or "")
    if not reading.is_completed_posting(task):
        raise forbidden_transition("postingId must name a completed posting draft.", "POSTING_NOT_COMPLETED")
    posting = {field.alias: task.content["posting"][field.alias] for field in PostingInput.model_fields.values()}
    category = {name: value for name, value in (task.content["classification"] or {}).items() if name.endswith("Name")}
    return {**posting, **category, "questions": questions}


def _locked(connection: sa.Connection, actor: Actor, run_id: str, command: Command) -> Run:
    run = store.as_run(reading.owned(connection, actor, store.runs, run_id, lock=True))
    check_version(command.expected_version, run.version)
    return run


def retry(connection: sa.Connection, actor: Actor, run_id: str, command: Command) -> views.RunView:
    run = _locked(connection, actor, run_id, command)
    if not runs.start_over(connection, actor, run):
        raise forbidden_transition(f"The run is {run.status}; only a FAILED or CANCELLED one can be retried.")
    return reading.run_view(connection, actor, run_id)


def cancel(connection: sa.Connection, actor: Actor, run_id: str, command: Command) -> views.RunView:
    if not runs.stop(connection, actor, _locked(connection, actor, run_id, command)):
        raise forbidden_transition("The run has finished, or is finishing at this moment.")
    return reading.run_view(connection, actor, run_id)


def decide(connection: sa.Connection, actor: Actor, run_id: str, command: Decisions) -> views.Decided:
    """All of the decisions or none. The run's lock makes concurrent deciders take turns."""
    run = _locked(connection, actor, run_id, command)
    if run.status is not Status.SUCCEEDED:
        raise forbidden_transition(f"The run is {run.status}, and has no candidates.")
    proposed = {row.id: row for row in connection.execute(candidates.select().filter_by(run_id=run.id))}
    task_ids = []
    for decision in command.decisions:
        if not (candidate := proposed.get(decision.candidate_id)):
            raise not_found("candidate in this run")
        if candidate.status != CandidateStatus.PROPOSED:
            raise forbidden_transition(f"Candidate {candidate.id} is already {candidate.status}.", "ALREADY_DECIDED")
        verdict: dict[str, str] = {"status": CandidateStatus.DISCARDED}
        if decision.action == "ACCEPT":
            task_ids.append(workflow.accept(connection, actor, candidate))
            verdict = {"status": CandidateStatus.ACCEPTED, "task_id": task_ids[-1]}
        connection.execute(candidates.update().filter_by(id=candidate.id).values(verdict))
    run.version += 1
    connection.execute(store.runs.update().filter_by(id=run.id).values(version=run.version))
    made = [decision.wire() for decision in command.decisions]
    audit(connection, actor, "CANDIDATES_DECIDED", runs.subject(run), decisions=made, taskIds=task_ids)
    return views.Decided(ai_run_id=run.id, version=run.version, task_ids=task_ids)
