"""The Responses API: the body of a request, and what an answer means."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ValidationError

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Prompt, R, strict_schema
from jobdri_tasks.wire import Wire, encode

# Reasoning counts against the output cap, and a reasoning model refuses a temperature.
_REASONING_ALLOWANCE_TOKENS = 6000
_EMPTY_ACCOUNT = re.compile("insufficient_quota|credit_balance|spend_limit|billing")
_BY_ERROR_CODE = {
    "invalid_image_url": Code.AI_RUNTIME_TEMPORARY_IMAGE,
    "failed_to_download_image": Code.AI_RUNTIME_TEMPORARY_IMAGE,
    "model_not_found": Code.AI_RUNTIME_UNKNOWN_MODEL,
    "context_length_exceeded": Code.INPUT_TOO_LARGE,
    "rate_limit_exceeded": Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT,
    "server_error": Code.AI_RUNTIME_TEMPORARY_SERVER,
}
_BY_STATUS = {
    401: Code.AI_RUNTIME_AUTH_KEY,
    402: Code.AI_RUNTIME_AUTH_QUOTA,
    403: Code.AI_RUNTIME_AUTH_KEY,
    404: Code.AI_RUNTIME_UNKNOWN_MODEL,
    408: Code.AI_RUNTIME_TEMPORARY_TIMEOUT,
    409: Code.AI_RUNTIME_TEMPORARY_SERVER,
    429: Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT,
}


@dataclass
class Answer:
    """What came back from one call: a text or a failure, and in both cases what it cost."""

    text: str = ""
    failure: Code | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    sent_at: float = 0
    seconds: float = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0


def request_body(prompt: Prompt[Any], model: str) -> bytes:
    content: Any = prompt.text
    if prompt.image_urls:
        images = [{"type": "input_image", "image_url": url, "detail": "high"} for url in prompt.image_urls]
        content = [{"role": "user", "content": [{"type": "input_text", "text": prompt.text}, *images]}]
    varying: dict[str, Any] = {"model": model, "input": content, "max_output_tokens": prompt.max_output_tokens}
    if "gpt-4" in model:
        varying["temperature"] = prompt.temperature
    else:
        varying["max_output_tokens"] += _REASONING_ALLOWANCE_TOKENS
    reply: type[Wire] = prompt.reply
    return _constant_part(prompt.instructions, reply)[:-1] + b"," + encode(varying)[1:]


@cache
def _constant_part(instructions: str, reply: type[Wire]) -> bytes:
    form = {"type": "json_schema", "name": reply.__name__, "strict": True, "schema": strict_schema(reply)}
    cache_key = f"jobdri-{reply.__name__}"
    return encode(
        {"instructions": instructions, "text": {"format": form}, "store": False, "prompt_cache_key": cache_key}
    )


def read_answer(status: int, content: bytes) -> Answer:
    """HTTP 200 is not success: the body may be no JSON at all, or hold a failure, a refusal or a cut-off text."""
    answer = Answer()
    try:
        body = json.loads(content)
        if status >= 300 or body.get("error"):
            return Answer(failure=_refusal(status, body["error"]))
        usage = body.get("usage") or {}
        answer.input_tokens = int(usage.get("input_tokens") or 0)
        answer.output_tokens = int(usage.get("output_tokens") or 0)
        answer.cached_tokens = int((usage.get("input_tokens_details") or {}).get("cached_tokens") or 0)
        answer.reasoning_tokens = int((usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0)
        messages = [item for item in body["output"] if item.get("phase") in (None, "final_answer")]
        parts = [part for item in messages if item.get("type") != "reasoning" for part in item.get("content") or ()]
        answer.text = "".join(part.get("text") or "" for part in parts)
        cut_for = (body.get("incomplete_details") or {}).get("reason")
        if cut_for == "content_filter" or any(part.get("type") == "refusal" for part in parts):
            answer.failure = Code.AI_RESPONSE_PARSE_REFUSAL
        elif body.get("status") == "incomplete":
            answer.failure = Code.AI_RESPONSE_PARSE_TRUNCATED
        elif body.get("status") in ("failed", "cancelled"):
            answer.failure = Code.AI_RUNTIME_TEMPORARY_SERVER
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        answer.failure = Code.AI_RESPONSE_PARSE_NOT_JSON if status < 300 else _refusal(status, {})
    return answer


def _refusal(status: int, error: Mapping[str, Any]) -> Code:
    code = str(error.get("code"))
    if _EMPTY_ACCOUNT.search(f"{code} {error.get('type')}"):
        return Code.AI_RUNTIME_AUTH_QUOTA
    if status in _BY_STATUS and code != "model_not_found":
        return _BY_STATUS[status]
    if code in _BY_ERROR_CODE:
        return _BY_ERROR_CODE[code]
    if status >= 500:
        return Code.AI_RUNTIME_TEMPORARY_SERVER
    if error.get("param") == "url":  # how the provider reports an image host that was too slow
        return Code.AI_RUNTIME_TEMPORARY_IMAGE
    return Code.INPUT_BAD_IMAGE if "image" in code else Code.AI_RUNTIME_REQUEST_REFUSED


def read_reply(prompt: Prompt[R], text: str) -> R:
    try:
        reply = prompt.reply.model_validate(json.loads(text, parse_constant=int))  # `int` refuses NaN
    except ValidationError:
        raise Failure(Code.AI_RESPONSE_SCHEMA_MISMATCH) from None
    except (ValueError, RecursionError):
        raise Failure(Code.AI_RESPONSE_PARSE_NOT_JSON) from None
    if prompt.accepts and not prompt.accepts(reply):
        raise Failure(Code.AI_CORE_VALUE_UNGROUNDED)
    return reply
