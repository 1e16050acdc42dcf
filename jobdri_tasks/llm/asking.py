"""The real `Model`: stored replies first, then the gate, then the provider."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from jobdri_tasks.failures import Code, Failure, Retry
from jobdri_tasks.llm.accounting import Accounts
from jobdri_tasks.llm.gate import Gate, HeldBack, Size
from jobdri_tasks.llm.port import Need, Prompt
from jobdri_tasks.llm.protocol import Answer, read_reply, request_body
from jobdri_tasks.llm.replies import Replies

if TYPE_CHECKING:
    from jobdri_tasks.llm.provider import Provider

_UNUSABLE = ("AI_RESPONSE_", "AI_CORE_VALUE_")
_SHORTEST_CALL_S = 1


@dataclass
class _Call:
    prompt: Prompt[Any]
    body: bytes
    request_hash: str
    reply: Any = None
    failure: Failure | None = None

    @property
    def size(self) -> Size:
        return Size(0 if self.prompt.image_urls else len(self.body), self.prompt.max_output_tokens)


@dataclass(kw_only=True)
class Asking:
    """Asks one model on behalf of one step of one run."""

    provider: "Provider"
    gate: Gate
    replies: Replies
    accounts: Accounts
    model: str
    owner: str
    run_id: str
    deadline_s: Callable[[], float]
    allows_fallback: bool
    yields: bool  # to other runs, when the rate limit is near
    waits_for_repairs: bool  # whether the rate limit postpones a repair, or only skips it
    repairs_s: float  # for all of the step's repairs together, since a usable result is waiting for them
    _repairs_end_at: float = 0

    def ask(self, *prompts: Prompt[Any]) -> list[Any]:
        calls = [self._prepare(prompt) for prompt in prompts]
        distinct = {call.request_hash: call for call in calls}
        stored = self.replies.find(self.owner, distinct) if calls else {}
        missing = []
        for call in distinct.values():
            if call.request_hash in stored:
                self._read(call, Answer(stored[call.request_hash]))
            if call.reply is None:
                missing.append(call)
            else:
                self.accounts.looked_up(call.prompt.operation, is_stored=True)
        self._send(missing)
        failures = [call.failure for call in missing if call.failure and not self._can_do_without(call)]
        if failures:  # a final failure goes first, since waiting would not help; then one that was an attempt
            raise min(failures, key=lambda f: (isinstance(f, HeldBack), f.code.retry is not Retry.NEVER))
        return [distinct[call.request_hash].reply for call in calls]

    def _prepare(self, prompt: Prompt[Any]) -> _Call:
        identity = body = request_body(prompt, self.model)
        if prompt.image_urls:  # a presigned URL changes while its image stays, so such a reply serves its own run only
            identity = request_body(replace(prompt, image_urls=(self.run_id,)), self.model)
        return _Call(prompt, body, hashlib.sha256(identity).hexdigest()[:40])

    def _send(self, calls: list[_Call]) -> None:
        """Stores each reply as it arrives, so that a crash can cost only the calls still in flight."""
        while calls:
            try:
                deadline_s = self._deadline_s(calls)
                waits_s = self.gate.admit([call.size for call in calls], yields=self.yields)
            except HeldBack as held:
                for call in calls:
                    call.failure = held
                return
            going, calls = list(zip(calls, waits_s, strict=False)), calls[len(waits_s) :]
            for call, wait_s in going:
                self.accounts.looked_up(call.prompt.operation, is_stored=False)
                self.accounts.started(call.prompt.operation, wait_s)
            for group in self.provider.send([(call.body, wait_s) for call, wait_s in going], deadline_s):
                landed = [(going[place][0], answer) for place, answer in group]
                for call, answer in landed:
                    self._take(call, answer)
                self.replies.keep(self.owner, {call.request_hash: got.text for call, got in landed if not call.failure})

    def _deadline_s(self, calls: list[_Call]) -> float:
        """Raises `HeldBack` for repairs that have no time left."""
        if any(call.prompt.need is not Need.OPTIONAL for call in calls):
            return self.deadline_s()
        self._repairs_end_at = self._repairs_end_at or time.monotonic() + self.repairs_s
        if (left_s := self._repairs_end_at - time.monotonic()) < _SHORTEST_CALL_S:
            raise HeldBack(Code.AI_RUNTIME_TEMPORARY_TIMEOUT)
        return min(self.deadline_s(), left_s)

    def _take(self, call: _Call, answer: Answer) -> None:
        # A repair is given up early, which says nothing of the provider's health.
        if call.prompt.need is not Need.OPTIONAL or answer.failure is not Code.AI_RUNTIME_TEMPORARY_TIMEOUT:
            self.gate.learn(answer, call.size)
        self._read(call, answer)
        falls_back = call.prompt.need is Need.FALLBACK and self._can_do_without(call)
        self.accounts.ended(call.prompt.operation, answer, call.failure.code if call.failure else None, falls_back)

    @staticmethod
    def _read(call: _Call, answer: Answer) -> None:
        try:
            if answer.failure:
                raise Failure(answer.failure)
            call.reply, call.failure = read_reply(call.prompt, answer.text), None
        except Failure as failure:
            call.failure = failure

    def _can_do_without(self, call: _Call) -> bool:
        if call.failure is None or call.prompt.need is Need.REQUIRED:
            return False
        if call.prompt.need is Need.OPTIONAL:
            return not (self.waits_for_repairs and call.failure.code is Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT)
        return self.allows_fallback and call.failure.code.name.startswith(_UNUSABLE)
