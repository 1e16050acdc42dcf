"""Companies and their keys, the review workflow, the audit trail and the outbox."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _columns(kind: Any, names: str, *, nullable: bool = False, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable, **options) for name in names.split()]


def _child_of(parent: str, name: str, *, nullable: bool = False) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(f"{parent}.id", ondelete="CASCADE"), nullable=nullable, index=True)


def _create(name: str, *columns: sa.Column[Any], **indexes: str) -> None:
    op.create_table(name, sa.Column("id", sa.Text, primary_key=True), *_columns(sa.Double, "created_at"), *columns)
    for suffix, names in indexes.items():
        op.create_index(f"ix_{name}_{suffix}", name, names.split())


def upgrade() -> None:
    _create("companies", *_columns(sa.Text, "name", unique=True))
    _create(
        "api_keys",
        *_columns(sa.Text, "company_id role"),
        *_columns(sa.Text, "key_hash", unique=True),
        *_columns(sa.Double, "revoked_at", nullable=True),
    )
    _create(
        "idempotency",
        *_columns(sa.Text, "request_hash"),
        *_columns(sa.Text, "answer", nullable=True),
        created_at="created_at",
    )
    _create(
        "candidates",
        _child_of("runs", "run_id"),
        *_columns(sa.Integer, "position"),
        *_columns(sa.Text, "kind status content"),
        *_columns(sa.Text, "task_id", nullable=True),
    )
    _create(
        "review_tasks",
        *_columns(sa.Text, "company_id kind status run_id content"),
        *_columns(sa.Text, "candidate_id", unique=True),
        *_columns(sa.Integer, "version guard_version"),
        *_columns(sa.Boolean, "passes_guard"),
        *_columns(sa.Double, "updated_at"),
        *_columns(sa.Text, "approved_hash", nullable=True),
        *_columns(sa.Text, "link_hash", nullable=True, unique=True),
        *_columns(sa.Double, "link_expires_at finished_at", nullable=True),
        company="company_id created_at id",
        run_id="run_id",
        finished_at="finished_at",
    )
    _create(
        "evidence",
        _child_of("review_tasks", "task_id"),
        *_columns(sa.Text, "actor_type answer"),
        *_columns(sa.Integer, "version characters"),
    )
    _create(
        "audit_events",
        *_columns(sa.Text, "company_id action aggregate_type aggregate_id actor_type actor_ref"),
        *_columns(sa.Text, "request_id trace_id details"),
        company="company_id created_at id",
        aggregate="aggregate_id created_at id",
    )
    _create(
        "outbox_events",
        *_columns(sa.Text, "company_id type aggregate_type aggregate_id aggregate_status actor_type actor_ref"),
        *_columns(sa.Text, "request_id traceparent status payload"),
        *_columns(sa.Integer, "payload_version attempts fence"),
        *_columns(sa.Double, "lease_until due_at"),
        *_columns(sa.Text, "last_error", nullable=True),
        *_columns(sa.Double, "finished_at", nullable=True),
        company="company_id created_at id",
        aggregate="aggregate_id",
        status="status due_at",
        finished_at="finished_at",
    )
    _create(
        "activity",
        _child_of("runs", "run_id", nullable=True),
        _child_of("review_tasks", "task_id", nullable=True),
        *_columns(sa.Text, "type status actor_type actor_ref"),
        *_columns(sa.Integer, "version"),
    )
