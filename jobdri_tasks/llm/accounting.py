"""Records a model call: its log line, metrics, span, tokens and cost."""

import re
from collections import Counter
from typing import Any

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.port import Operation
from jobdri_tasks.llm.protocol import Answer
from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.settings import Settings

# List prices in dollars per million tokens: input, cached input, output. OPENAI_PRICES adds to them.
_PRICES = {
    "gpt-4o-mini": (0.15, 0.075, 0.60),
    "gpt-4o": (2.50, 1.25, 10.00),
    "gpt-4.1-nano": (0.10, 0.025, 0.40),
    "gpt-4.1-mini": (0.40, 0.10, 1.60),
    "gpt-4.1": (2.00, 0.50, 8.00),
}
_EVENTS: dict[Operation, str] = {
    "analysis-final": "openai.generate",
    "analysis-recovery": "openai.analysis_recovery",
    "job-posting-extract": "openai.extract",
    "job-posting-classify": "openai.classify",
    "job-posting-generate": "openai.generate",
}


def price(settings: Settings, model: str) -> tuple[float, float, float] | None:
    prices = _PRICES | (settings.openai_prices or {})
    return prices.get(model) or prices.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", model))


class Accounts:
    """Of one step's calls to one model. `totals` goes into the run's timeline."""

    def __init__(self, settings: Settings, model: str, task_type: str) -> None:
        self._model, self._task_type, self._price = model, task_type, price(settings, model)
        self.totals: Counter[str] = Counter()

    def looked_up(self, operation: Operation, is_stored: bool) -> None:
        metrics.STORED_REPLIES.add(operation, "hit" if is_stored else "miss")
        self.totals["storedReplies"] += is_stored

    def started(self, operation: Operation, wait_s: float) -> None:
        logs.info(f"{_EVENTS[operation]}.started", model=self._model, operation=operation)
        if wait_s:
            metrics.PACING.observe(wait_s, self._model)

    def ended(self, operation: Operation, answer: Answer, failure: Code | None, falls_back: bool) -> None:
        outcome = "fallback" if falls_back else "failed" if failure else "succeeded"
        code = failure.name if failure else None
        metrics.MODEL_CALLS.observe(answer.seconds, self._task_type, operation, outcome)
        if failure:
            metrics.MODEL_ERRORS.add(self._task_type, operation, metrics.reason(failure))
        self._spend(answer, falls_back)
        (logs.warning if failure else logs.info)(
            f"{_EVENTS[operation]}.{outcome if failure else 'completed'}",
            errorCode=code,
            model=self._model,
            operation=operation,
            latencyMs=round(answer.seconds * 1000),
            openaiRequestId=answer.headers.get("x-request-id"),
            inputTokens=answer.input_tokens,
            outputTokens=answer.output_tokens,
            totalTokens=answer.input_tokens + answer.output_tokens,
            cachedInputTokens=answer.cached_tokens,
            reasoningOutputTokens=answer.reasoning_tokens,
        )
        with tracing.span(f"model {operation}", started_at=answer.sent_at) as attributes:
            attributes["gen_ai.request.model"], attributes["error.type"] = self._model, code
            attributes["gen_ai.usage.input_tokens"] = answer.input_tokens
            attributes["gen_ai.usage.output_tokens"] = answer.output_tokens

    def _spend(self, answer: Answer, falls_back: bool) -> None:
        read, cached, written = answer.input_tokens, answer.cached_tokens, answer.output_tokens
        spent: dict[str, Any] = {"calls": 1, "inputTokens": read, "outputTokens": written, "fallbacks": int(falls_back)}
        for kind, count in (("input", read), ("cached", cached), ("output", written)):
            metrics.TOKENS.add(self._model, kind, amount=count)
        if self._price:
            spent["usd"] = ((read - cached) * self._price[0] + cached * self._price[1] + written * self._price[2]) / 1e6
            metrics.COST.add(self._model, amount=spent["usd"])
        self.totals.update(spent)
