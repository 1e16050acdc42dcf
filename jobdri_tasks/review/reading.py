"""Reads on behalf of one company. Every row that a client names is found through `owned`."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from jobdri_tasks.observe import tracing
from jobdri_tasks.review import views
from jobdri_tasks.review.journal import Actor
from jobdri_tasks.review.refusals import invalid, not_found
from jobdri_tasks.review.states import WITH_APPROVAL, TaskKind, TaskStatus
from jobdri_tasks.review.tables import audit_events, candidates, events, evidence, tasks
from jobdri_tasks.runs.run import Status
from jobdri_tasks.runs.store import runs

T = TypeVar("T")
Row = sa.Row[Any]
ID_PATTERN = r"[0-9a-f-]{36}"
_CURSOR = re.compile(rf"(\d{{1,12}}\.\d{{1,20}}) ({ID_PATTERN})", re.ASCII)
_NOUNS = {runs: "run", tasks: "task", events: "event", audit_events: "audit event"}
_EVIDENCE_SHOWN = 10
RUN_SUMMARY = [column for column in runs.c if column.name not in ("input", "work", "timeline")]
_CANDIDATES = candidates.select().where(candidates.c.run_id == sa.bindparam("run")).order_by(candidates.c.position)


def of_company(table: sa.Table, actor: Actor) -> sa.ColumnElement[bool]:
    return table.c.owner == actor.owner if table is runs else table.c.company_id == actor.company_id


def owned(connection: sa.Connection, actor: Actor, table: sa.Table, row_id: str, *, lock: bool = False) -> Row:
    query = table.select().where(table.c.id == row_id, of_company(table, actor))
    if lock:
        query = query.with_for_update(key_share=True)
    if not (re.fullmatch(ID_PATTERN, row_id) and (row := connection.execute(query).first())):
        raise not_found(_NOUNS[table])
    return row


@dataclass
class Paging:
    """Newest first. A cursor is a position, so a page costs the same however deep it lies, and new rows shift none."""

    limit: int
    cursor: str | None

    def page(
        self, connection: sa.Connection, query: sa.Select[Any], view: Callable[[Row], T], **filters: object
    ) -> views.Page[T]:
        c = query.selected_columns
        query = query.where(*(c[name] == value for name, value in filters.items() if value is not None))
        if self.cursor:
            query = query.where(sa.tuple_(c.created_at, c.id) < _position(self.cursor))
        rows = connection.execute(query.order_by(c.created_at.desc(), c.id.desc()).limit(self.limit + 1)).all()
        following = _cursor(rows[-2]) if len(rows) > self.limit else None
        return views.Page(items=[view(row) for row in rows[: self.limit]], next_cursor=following)


def _cursor(row: Row) -> str:
    return base64.urlsafe_b64encode(f"{row.created_at!r} {row.id}".encode()).decode().rstrip("=")


def _position(cursor: str) -> tuple[float, str]:
    try:
        if found := _CURSOR.fullmatch(base64.urlsafe_b64decode(cursor + "==").decode()):
            return float(found[1]), found[2]
    except ValueError:
        pass
    raise invalid(("cursor", "must be the nextCursor of an earlier page"))


def _run_fields(row: Row) -> dict[str, Any]:
    """A live run's outcome and error are not final, and are not shown."""
    return row._asdict() | {
        "ai_run_id": row.id,
        "type": row.kind,
        "outcome": row.outcome if row.status == Status.SUCCEEDED else None,
        "error_code": row.error_code if row.finished_at else None,
    }


def run_summary(row: Row) -> views.RunSummary:
    return views.RunSummary.model_validate(_run_fields(row))


def run_view(connection: sa.Connection, actor: Actor, run_id: str) -> views.RunView:
    row = owned(connection, actor, runs, run_id)
    has_result = row.status == Status.SUCCEEDED
    proposed = [
        each.content | {"candidate_id": each.id, "type": each.kind, "status": each.status, "task_id": each.task_id}
        for each in (connection.execute(_CANDIDATES, {"run": row.id}) if has_result else ())
    ]
    result = row.work["result"] if has_result else None
    return views.RunView.model_validate(_run_fields(row) | {"result": result, "candidates": proposed})


def _task_fields(row: Row) -> dict[str, Any]:
    own = {
        "task_id": row.id,
        "ai_run_id": row.run_id,
        "type": row.kind,
        "posting_id": row.id if is_completed_posting(row) else None,
        "ready_to_complete": row.passes_guard and row.status in WITH_APPROVAL,
    }
    return {**row._asdict(), **row.content, **own}


def is_completed_posting(task: Row) -> bool:
    return bool(task.kind == TaskKind.POSTING_DRAFT and task.status == TaskStatus.COMPLETED)


def task_summary(row: Row) -> views.TaskSummary:
    return views.TaskSummary.model_validate(_task_fields(row))


def task_view(connection: sa.Connection, row: Row) -> views.TaskView:
    latest = [evidence_view(each) for each in latest_evidence(connection, row.id, _EVIDENCE_SHOWN)]
    return views.TaskView.model_validate(_task_fields(row) | {"evidence": latest})


def latest_evidence(connection: sa.Connection, task_id: str, count: int = 1, **filters: str) -> list[Row]:
    query = evidence.select().filter_by(task_id=task_id, **filters).order_by(evidence.c.version.desc()).limit(count)
    return list(connection.execute(query))


def evidence_view(row: Row) -> views.EvidenceView:
    return views.EvidenceView.model_validate(row._asdict() | {"evidence_id": row.id})


def activity_view(row: Row) -> views.ActivityView:
    return views.ActivityView.model_validate(_occurrence(row) | {"event_type": row.type})


def audit_view(row: Row) -> views.AuditView:
    return views.AuditView.model_validate(_occurrence(row) | {"audit_event_id": row.id})


def event_view(row: Row) -> views.EventView:
    own = {"event_type": row.type, "trace_id": tracing.trace_id(row.traceparent), "last_error_code": row.last_error}
    return views.EventView.model_validate(_occurrence(row) | own)


def _occurrence(row: Row) -> dict[str, Any]:
    return row._asdict() | {"event_id": row.id, "occurred_at": row.created_at}
