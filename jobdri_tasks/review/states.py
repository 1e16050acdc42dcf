"""The states of candidates and tasks, which command each allows, and the completion guard."""

import json
from enum import StrEnum
from typing import Any

from jobdri_tasks.review.keys import digest
from jobdri_tasks.review.refusals import Refusal, forbidden_transition

CORE_VALUES = ("items", "message", "dueDate", "posting")


class CandidateStatus(StrEnum):
    PROPOSED = "PROPOSED"
    ACCEPTED = "ACCEPTED"
    DISCARDED = "DISCARDED"


class TaskKind(StrEnum):
    REVISION = "REVISION"
    POSTING_DRAFT = "POSTING_DRAFT"


class TaskStatus(StrEnum):
    DRAFT = "DRAFT"
    READY_FOR_REVIEW = "READY_FOR_REVIEW"
    APPROVED = "APPROVED"
    WAITING_WORKER = "WAITING_WORKER"
    COMPLETED = "COMPLETED"
    CANCELLED = "CANCELLED"


WITH_APPROVAL = (TaskStatus.APPROVED, TaskStatus.WAITING_WORKER)
UNFINISHED = (TaskStatus.DRAFT, TaskStatus.READY_FOR_REVIEW, *WITH_APPROVAL)


def core_hash(content: dict[str, Any]) -> str:
    return digest(json.dumps([content[name] for name in CORE_VALUES], sort_keys=True))


def completion_blocker(kind: str, char_limit: int | None, evidence_chars: int | None) -> Refusal | None:
    """The guard: why an approved task cannot be completed, given the length of its latest evidence."""
    if kind != TaskKind.REVISION:
        return None
    if evidence_chars is None:
        return forbidden_transition("The task has no revised answer yet.", "EVIDENCE_MISSING")
    if char_limit and evidence_chars > char_limit:
        detail = f"The latest revised answer has {evidence_chars:,} characters, and charLimit is {char_limit:,}."
        return forbidden_transition(detail, "EVIDENCE_TOO_LONG")
    return None
