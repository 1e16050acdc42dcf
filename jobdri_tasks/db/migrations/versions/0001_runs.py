"""Runs and stored model replies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "source", "owner", "status", "step")),
        *(sa.Column(name, sa.Text, index=True) for name in ("task_id", "message_id", "request_id", "trace_id")),
        *(sa.Column(name, sa.Text) for name in ("traceparent", "input", "work", "timeline", "outcome", "error_code")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("max_retries", "retry_count", "tries")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("version", "fence")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("started_at", "due_at", "lease_until")),
        *(sa.Column(name, sa.Double) for name in ("failing_since", "heartbeat_at")),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
        sa.Column("finished_at", sa.Double, index=True),
    )
    op.create_index("ix_runs_owner", "runs", ["owner", "created_at", "id"])
    op.create_table(
        "replies",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("request_hash", sa.Text, primary_key=True),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
    )
