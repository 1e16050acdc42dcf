"""Runs the cases through the real tasks, and adds up what came of them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING, Any

from jobdri_tasks.analysis.filters import surviving
from jobdri_tasks.analysis.values import Analysis
from jobdri_tasks.evaluation.agreement import MEASURES, Check, letter_checks, posting_checks
from jobdri_tasks.evaluation.labels import LetterCase, PostingCase
from jobdri_tasks.failures import Code, Failure

if TYPE_CHECKING:
    from jobdri_tasks.local import Done, Local

# These say nothing about the model, and every other case would meet them too.
_FATAL = {
    Code.AI_RUNTIME_AUTH_KEY,
    Code.AI_RUNTIME_AUTH_QUOTA,
    Code.AI_RUNTIME_UNKNOWN_MODEL,
    Code.AI_RUNTIME_TEMPORARY_CONNECTION,
}


@dataclass
class Outcome:
    name: str
    kind: str
    checks: list[Check] = field(default_factory=list)
    done: "Done[Any] | None" = None
    failure: Code | None = None
    items_sent: int = 0
    items_kept: int = 0


def outcomes(local: "Local", cases: Sequence[LetterCase | PostingCase], jobs: int) -> Iterator[Outcome]:
    """Each case's outcome as it ends. A failure that every case would share is raised, and the rest never start."""
    stopped = Event()

    def attempt(case: LetterCase | PostingCase) -> Outcome | None:
        if stopped.is_set():
            return None
        outcome = _run(local, case)
        if outcome.failure in _FATAL:
            stopped.set()
        return outcome

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed([pool.submit(attempt, case) for case in cases]):
                if outcome := future.result():
                    if outcome.failure and outcome.failure in _FATAL:
                        raise Failure(outcome.failure)
                    yield outcome
        finally:
            stopped.set()


def _run(local: "Local", case: LetterCase | PostingCase) -> Outcome:
    outcome = Outcome(case.name, "letter" if isinstance(case, LetterCase) else "posting")
    value: Any = None
    try:
        if isinstance(case, LetterCase):
            context = case.context()
            outcome.done = local.analyse(context)
            value = surviving(outcome.done.value, context)
            outcome.items_sent, outcome.items_kept = _items(outcome.done.value), _items(value)
        else:
            outcome.done = local.ingest(case.text(), [])
            value = outcome.done.value
    except Failure as failure:
        outcome.failure = failure.code
    outcome.checks = list(letter_checks(case, value) if isinstance(case, LetterCase) else posting_checks(case, value))
    return outcome


def _items(analysis: Analysis) -> int:
    """A rewrite counts by itself, since Spring can blank it and keep its sentence."""
    overall = len(analysis.key_strengths) + len(analysis.key_weaknesses) + len(analysis.missing_keywords)
    return overall + sum(2 if item.improvement else 1 for item in analysis.question_analyses)


def summary(results: Sequence[Outcome]) -> dict[str, Any]:
    """The report, as JSON-ready data. Time and cost cover the runs that succeeded."""
    ordered = sorted(results, key=lambda result: (result.kind, result.name))
    finished = [result.done for result in ordered if result.done]
    checks = [check for result in ordered for check in result.checks]
    agreed, total = Counter(c.measure for c in checks if c.agrees), Counter(c.measure for c in checks)
    return {
        "agreement": {name: {"agreed": agreed[name], "of": total[name]} for name in MEASURES},
        "items": {"sent": sum(r.items_sent for r in ordered), "survivingSpring": sum(r.items_kept for r in ordered)},
        "repaired": dict(sum((done.repaired for done in finished), Counter[str]())),
        "leftOut": dict(sum((done.left_out for done in finished), Counter[str]())),
        "fallbacks": sum(done.fallbacks for done in finished),
        "failures": dict(Counter(result.failure.name for result in ordered if result.failure)),
        "letters": _spent([result for result in ordered if result.kind == "letter"]),
        "postings": _spent([result for result in ordered if result.kind == "posting"]),
        "cases": [
            {
                "name": result.name,
                "kind": result.kind,
                "failure": result.failure and result.failure.name,
                "disagreements": [check.detail for check in result.checks if result.done and not check.agrees],
                "result": result.done and result.done.value.wire(),
            }
            for result in ordered
        ],
    }


def _spent(results: Sequence[Outcome]) -> dict[str, Any]:
    finished = [result.done for result in results if result.done]
    seconds = sorted(done.seconds for done in finished)
    prices = [done.usd for done in finished if done.usd is not None]

    def percentile(share: float) -> float | None:
        return round(seconds[math.ceil(share * len(seconds)) - 1], 2) if seconds else None

    return {
        "run": len(results),
        "succeeded": len(finished),
        "medianSeconds": percentile(0.5),
        "p95Seconds": percentile(0.95),
        "inputTokens": sum(done.input_tokens for done in finished),
        "outputTokens": sum(done.output_tokens for done in finished),
        "usd": round(sum(prices), 6) if finished and len(prices) == len(finished) else None,
    }
