"""The commands on a task. Each runs under the task's row lock, and ends in one `_record`."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.report.render import characters
from jobdri_tasks.review import reading, views
from jobdri_tasks.review.journal import Actor, ActorType, Aggregate, Event, Subject, audit, emit, new_id
from jobdri_tasks.review.reading import Row
from jobdri_tasks.review.refusals import Refusal, check_version, forbidden_transition, invalid
from jobdri_tasks.review.states import UNFINISHED, WITH_APPROVAL, TaskKind, TaskStatus, completion_blocker, core_hash
from jobdri_tasks.review.tables import evidence, tasks
from jobdri_tasks.review.values import Command, Edit, Rejection


def accept(connection: sa.Connection, actor: Actor, candidate: Row) -> str:
    """Makes a task of the candidate, and returns its id."""
    subject, now = Subject(Aggregate.TASK, new_id(), TaskStatus.READY_FOR_REVIEW, 1), time.time()
    copied = {"run_id": candidate.run_id, "kind": candidate.kind, "content": candidate.content}
    own = {"id": subject.id, "company_id": actor.company_id, "candidate_id": candidate.id, "status": subject.status}
    fresh = {"version": 1, "guard_version": 0, "passes_guard": False, "created_at": now, "updated_at": now}
    connection.execute(tasks.insert(), copied | own | fresh)
    ids = {"aiRunId": candidate.run_id, "candidateId": candidate.id}
    audit(connection, actor, "TASK_CREATED", subject, **ids)
    emit(connection, actor, Event.CANDIDATE_ACCEPTED, subject, **ids)
    return subject.id


def blocker(connection: sa.Connection, task: Row) -> Refusal | None:
    latest = reading.latest_evidence(connection, task.id)
    return completion_blocker(task.kind, task.content["charLimit"], latest[0].characters if latest else None)


@dataclass
class Task:
    connection: sa.Connection
    actor: Actor
    row: Row  # locked until the transaction ends

    @classmethod
    def lock(cls, connection: sa.Connection, actor: Actor, task_id: str, command: Command) -> "Task":
        row = reading.owned(connection, actor, tasks, task_id, lock=True)
        check_version(command.expected_version, row.version)
        return cls(connection, actor, row)

    def edit(self, edit: Edit) -> views.TaskView:
        """A changed core value voids the approval and the link. Sending the same values again changes nothing."""
        self._require(UNFINISHED, "edited")
        before, changes = self.row.content, edit.changes()
        if posting := changes.pop("posting", None):
            if not before["posting"]:
                raise invalid(("posting", "only a posting draft has one"))
            changes["posting"] = before["posting"] | posting
        for index, item in enumerate(edit.items):
            if item.sentence not in (before["answer"] or ""):
                raise invalid((f"items.{index}.sentence", "must be quoted exactly from the task's answer"))
        changed = sorted(name for name, value in changes.items() if value != before[name])
        if changed:
            content = before | changes
            is_void = self.row.approved_hash not in (None, core_hash(content))
            status = TaskStatus.READY_FOR_REVIEW if is_void else self.row.status
            self._record("TASK_EDITED", {"content": content, "status": status}, changed=changed)
        return self._view()

    def request_approval(self) -> views.TaskView:
        self._require([TaskStatus.DRAFT], "sent for approval")
        self._record("TASK_APPROVAL_REQUESTED", {"status": TaskStatus.READY_FOR_REVIEW})
        return self._view()

    def approve(self) -> views.TaskView:
        """Pins the core values. Send `expectedVersion`, to approve exactly what you have read."""
        self._require([TaskStatus.READY_FOR_REVIEW], "approved")
        content = self.row.content | {"rejectionReason": None}
        changes = {"status": TaskStatus.APPROVED, "content": content, "approved_hash": core_hash(content)}
        self._record("TASK_APPROVED", changes, Event.APPROVED, approvedHash=changes["approved_hash"])
        return self._view()

    def reject(self, rejection: Rejection) -> views.TaskView:
        self._require([TaskStatus.READY_FOR_REVIEW], "rejected")
        content = self.row.content | {"rejectionReason": rejection.reason or None}
        self._record("TASK_REJECTED", {"status": TaskStatus.DRAFT, "content": content}, Event.REJECTED)
        return self._view()

    def set_link(self, link_id: str, link_hash: str, expires_at: float) -> None:
        """Takes the place of the task's earlier link, if it had one."""
        self._require_approved_revision("given a link")
        changes = {"status": TaskStatus.WAITING_WORKER, "link_hash": link_hash, "link_expires_at": expires_at}
        action = "WORKER_LINK_ROTATED" if self.row.link_hash else "WORKER_LINK_ISSUED"
        self._record(action, changes, Event.LINK_ISSUED, ids={"linkId": link_id})

    def attach(self, answer: str) -> views.EvidenceView:
        self._require_approved_revision("given evidence")
        answer, evidence_id = as_typed(answer), new_id()
        is_response = self.actor.type is ActorType.APPLICANT
        happened = [*[Event.RESPONDED] * is_response, Event.EVIDENCE_ATTACHED]
        action = "WORKER_RESPONDED" if is_response else "EVIDENCE_ATTACHED"
        self._record(action, {}, *happened, ids={"evidenceId": evidence_id})
        own = {"id": evidence_id, "answer": answer, "characters": characters(answer), "actor_type": self.actor.type}
        place = {"task_id": self.row.id, "version": self.row.version, "created_at": self.row.updated_at}
        return reading.evidence_view(self.connection.execute(evidence.insert().returning(evidence), own | place).one())

    def complete(self) -> views.TaskView:
        """A revision needs its latest evidence to be within `charLimit`."""
        self._require(WITH_APPROVAL, "completed")
        if refusal := blocker(self.connection, self.row):
            raise refusal
        self._record("TASK_COMPLETED", {"status": TaskStatus.COMPLETED}, Event.COMPLETED)
        return self._view()

    def cancel(self) -> views.TaskView:
        self._require(UNFINISHED, "cancelled")
        self._record("TASK_CANCELLED", {"status": TaskStatus.CANCELLED})
        return self._view()

    def _require(self, allowed: Collection[TaskStatus], done: str) -> None:
        if self.row.status not in allowed:
            needed = "unfinished" if allowed is UNFINISHED else " or ".join(allowed)
            raise forbidden_transition(f"The task is {self.row.status}, and must be {needed} to be {done}.")

    def _require_approved_revision(self, done: str) -> None:
        if self.row.kind != TaskKind.REVISION:
            raise forbidden_transition(f"A posting draft has no applicant, and cannot be {done}.")
        self._require(WITH_APPROVAL, done)

    def _record(
        self,
        action: str,
        changes: dict[str, Any],
        *happened: Event,
        ids: Mapping[str, str] | None = None,
        **details: Any,
    ) -> None:
        """Writes the next version. A link lives only while the task waits for the applicant."""
        before, now, ids = self.row, time.time(), ids or {}
        status = changes.get("status", before.status)
        changes = changes | {"version": before.version + 1, "updated_at": now}
        if status != TaskStatus.WAITING_WORKER:
            changes |= {"link_hash": None, "link_expires_at": None}
        if status not in UNFINISHED:
            changes["finished_at"] = now
        elif status not in WITH_APPROVAL:
            changes["approved_hash"] = None
        self.row = self.connection.execute(
            tasks.update().filter_by(id=before.id).values(changes).returning(tasks)
        ).one()
        subject = Subject(Aggregate.TASK, before.id, status, self.row.version)
        audit(self.connection, self.actor, action, subject, previousStatus=before.status, **ids, **details)
        for event in (*happened, *[Event.STATUS_CHANGED] * (status != before.status)):
            emit(self.connection, self.actor, event, subject, **ids)

    def _view(self) -> views.TaskView:
        return reading.task_view(self.connection, self.row)


def as_typed(answer: str) -> str:
    """A browser sends each line break as CRLF, and space around an answer is no part of it."""
    return answer.replace("\r\n", "\n").strip()
