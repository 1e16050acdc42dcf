"""The workflow's tables. Times are epoch seconds, and whatever a client wrote is in a `Json` column or hashed."""

from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Json, metadata
from jobdri_tasks.runs.store import runs


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _part_of(name: str, whole: sa.Table, *, nullable: bool = False) -> sa.Column[str]:
    """The row is purged together with the one that it names."""
    return sa.Column(name, sa.Text, sa.ForeignKey(whole.c.id, ondelete="CASCADE"), nullable=nullable, index=True)


def _table(name: str, *parts: Any) -> sa.Table:
    own = sa.Column("id", sa.Text, primary_key=True), *_required(sa.Double, "created_at")
    return sa.Table(name, metadata, *own, *parts)


companies = _table("companies", sa.Column("name", sa.Text, nullable=False, unique=True))
api_keys = _table(
    "api_keys",
    *_required(sa.Text, "company_id", "role"),
    sa.Column("key_hash", sa.Text, nullable=False, unique=True),
    sa.Column("revoked_at", sa.Double),
)
# The id is a hash of the company, the operation and the client's key.
idempotency = _table(
    "idempotency",
    *_required(sa.Text, "request_hash"),
    sa.Column("answer", Json),
    sa.Index("ix_idempotency_created_at", "created_at"),
)
candidates = _table(
    "candidates",
    _part_of("run_id", runs),
    *_required(sa.Integer, "position"),
    *_required(sa.Text, "kind", "status"),
    *_required(Json, "content"),
    sa.Column("task_id", sa.Text),
)
# A task copies its candidate, so it outlives the run. It has one place for a link, so it never has two live ones.
tasks = _table(
    "review_tasks",
    *_required(sa.Text, "company_id", "kind", "status"),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("candidate_id", sa.Text, nullable=False, unique=True),
    *_required(Json, "content"),
    *_required(sa.Integer, "version", "guard_version"),
    *_required(sa.Boolean, "passes_guard"),
    *_required(sa.Double, "updated_at"),
    sa.Column("approved_hash", sa.Text),
    sa.Column("link_hash", sa.Text, unique=True),
    sa.Column("link_expires_at", sa.Double),
    sa.Column("finished_at", sa.Double, index=True),
    sa.Index("ix_review_tasks_company", "company_id", "created_at", "id"),
)
evidence = _table(
    "evidence",
    _part_of("task_id", tasks),
    *_required(sa.Text, "actor_type"),
    *_required(sa.Integer, "version", "characters"),
    *_required(Json, "answer"),
)
audit_events = _table(
    "audit_events",
    *_required(sa.Text, "company_id", "action", "aggregate_type", "aggregate_id", "actor_type", "actor_ref"),
    *_required(sa.Text, "request_id", "trace_id"),
    *_required(Json, "details"),
    sa.Index("ix_audit_events_company", "company_id", "created_at", "id"),
    sa.Index("ix_audit_events_aggregate", "aggregate_id", "created_at", "id"),
)
# An event and its publication. `aggregate_status` is the run's or task's status when the event occurred.
events = _table(
    "outbox_events",
    *_required(sa.Text, "company_id", "type", "aggregate_type", "aggregate_id", "aggregate_status"),
    *_required(sa.Text, "actor_type", "actor_ref", "request_id", "traceparent", "status"),
    *_required(Json, "payload"),
    *_required(sa.Integer, "payload_version", "attempts", "fence"),
    *_required(sa.Double, "lease_until", "due_at"),
    sa.Column("last_error", sa.Text),
    sa.Column("finished_at", sa.Double, index=True),
    sa.Index("ix_outbox_events_company", "company_id", "created_at", "id"),
    sa.Index("ix_outbox_events_aggregate", "aggregate_id"),
    sa.Index("ix_outbox_events_status", "status", "due_at"),
)
# The feed of a run or of a task. An entry has its event's id, so an event that is handled twice adds one.
activity = _table(
    "activity",
    _part_of("run_id", runs, nullable=True),
    _part_of("task_id", tasks, nullable=True),
    *_required(sa.Text, "type", "status", "actor_type", "actor_ref"),
    *_required(sa.Integer, "version"),
)
