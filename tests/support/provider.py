"""A fake OpenAI on loopback, which answers with the stand-in model.

provider.requests, provider.answered          every request's body; the calls that were paid for
provider.take_time(0.1)                       a tenth of a real model's time; by default it takes none
provider.fail(429, retry_after=2, times=3)    or code="insufficient_quota"
provider.limit_tokens(6000, per_seconds=10)
provider.text = "..."                         the text of every reply
provider.edit = lambda request, reply: ...    changes a reply's JSON, in place or by returning another
held = provider.fault(hold=True); held.calls; held.release()
provider.fault(trickle=30); provider.fault(body="<html>"); provider.stop()       see Fault
provider.fault(body=provider.envelope("", status="incomplete"), when=asks_for("OverallReply"))
"""

import asyncio
import json
import random
import time
import uuid

from jobdri_tasks.sandbox import standin
from tests.support.fake import Answer, Fake
from tests.support.processes import LOOPBACK

API_KEY = "sk-test-7c1e5b0a9d3f4e62b8a1"
FIRST_TOKEN_SECONDS = 0.6
TOKENS_PER_SECOND = 75
ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    404: ("invalid_request_error", "model_not_found"),
    429: ("tokens", "rate_limit_exceeded"),
}


def reply_name(request):
    """The name of the reply class that a request's body asks for."""
    return request["text"]["format"]["name"]


def asks_for(name):
    """A `when` for faults."""
    return lambda call: call.endpoint == "responses" and reply_name(call.body) == name


class Provider(Fake):
    endpoints = ("responses", "models")

    def __init__(self):
        self.key = API_KEY
        self.text = None
        self.edit = None
        self.unknown_models = set()
        self.answered = []  # a reply is paid for even when its caller has gone
        self.take_time(0)
        self.limit_tokens(None)
        super().__init__()
        self.url = f"http://{LOOPBACK}:{self.port}/v1"

    @property
    def requests(self):
        return [call.body for call in self.calls_to("responses")]

    def take_time(self, scale=1.0, first_token_seconds=FIRST_TOKEN_SECONDS, tokens_per_second=TOKENS_PER_SECOND):
        """Makes each reply take `scale` times a model's time for its output, give or take 15%."""
        self._jitter = random.Random(0)
        self._wait_seconds, self._token_seconds = scale * first_token_seconds, scale / tokens_per_second

    def limit_tokens(self, tokens, per_seconds=60.0):
        """A bucket of `tokens` that refills in `per_seconds`. A call draws its input and its output cap."""
        self._limit, self._refill_seconds = tokens, per_seconds
        self._tokens_left, self._counted_at = tokens, time.monotonic()

    def fail(self, status, code=None, *, retry_after=None, error=None, **fault):
        """Adds a fault that answers with one of OpenAI's errors. `error` replaces fields of the error object."""
        body = self.error_body(status)
        if code:
            body["error"] |= {"code": code} | ({"type": code} if code == "insufficient_quota" else {})
        body["error"] |= error or {}
        headers = fault.pop("headers", {}) | ({} if retry_after is None else {"Retry-After": f"{retry_after:g}"})
        return self.fault(status=status, body=body, headers=headers, **fault)

    @staticmethod
    def envelope(text, *, refusal=False, status="completed", reason="max_output_tokens"):
        """A whole response, for a fault's `body`: with any text, a refusal, or cut short."""
        response = standin.envelope({}, text) | {"status": status}
        if refusal:
            response["output"][0]["content"] = [{"type": "refusal", "refusal": text}]
        return response | ({"incomplete_details": {"reason": reason}} if status == "incomplete" else {})

    def identify(self, call):
        if (call.method, call.path) == ("POST", "/v1/responses"):
            call.endpoint = "responses"
        elif call.method == "GET" and call.path.startswith("/v1/models/"):
            call.endpoint = "models"

    def error_body(self, status):
        kind, code = ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
        return {"error": {"message": f"The request failed with {status}.", "type": kind, "param": None, "code": code}}

    async def answer(self, call):
        if call.headers.get("Authorization") != f"Bearer {self.key}":
            return Answer(401, self.error_body(401))
        if call.endpoint == "responses" and not isinstance(call.body, dict):
            return Answer(400, self.error_body(400))
        model = call.body.get("model") if call.endpoint == "responses" else call.path.removeprefix("/v1/models/")
        if call.endpoint == "unknown" or model in self.unknown_models:
            return Answer(404, self.error_body(404))
        if call.endpoint == "models":
            return Answer(200, {"id": model, "object": "model", "created": 0, "owned_by": "system"})
        allowed, headers = self._draw_tokens(call.body)
        headers["x-request-id"] = f"req_{uuid.uuid4().hex}"
        if not allowed:
            return Answer(429, self.error_body(429), headers)
        response = self._respond(call.body)
        if seconds := self._wait_seconds + response["usage"]["output_tokens"] * self._token_seconds:
            await asyncio.sleep(seconds * self._jitter.uniform(0.85, 1.15))
        call.reply = response
        self.answered.append(call)
        return Answer(200, response, headers)

    def _respond(self, request):
        if self.text is not None:
            return standin.envelope(request, self.text)
        response = standin.reply(request)
        if self.edit is None:
            return response
        reply = json.loads(response["output"][0]["content"][0]["text"])
        edited = self.edit(request, reply)
        return standin.envelope(request, json.dumps(reply if edited is None else edited, ensure_ascii=False))

    def _draw_tokens(self, request):
        if self._limit is None:
            return True, {}
        now, per_second = time.monotonic(), self._limit / self._refill_seconds
        left = min(self._limit, self._tokens_left + (now - self._counted_at) * per_second)
        cost = standin.input_tokens(request) + request.get("max_output_tokens", 0)
        allowed = cost <= left
        self._tokens_left, self._counted_at = left - cost * allowed, now
        headers = {
            "x-ratelimit-limit-tokens": str(self._limit),
            "x-ratelimit-remaining-tokens": str(int(self._tokens_left)),
            "x-ratelimit-reset-tokens": f"{(self._limit - self._tokens_left) / per_second:.3f}s",
        }
        if not allowed:
            wait_seconds = (cost - left) / per_second
            headers |= {"retry-after-ms": str(int(wait_seconds * 1000) + 1), "Retry-After": str(int(wait_seconds) + 1)}
        return allowed, headers
