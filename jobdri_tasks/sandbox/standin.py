"""Answers a Responses API request by rule, without a model."""

import json
import time
import uuid
from collections.abc import Callable
from typing import Any

from jobdri_tasks.sandbox import letter_rules, posting_rules

MODEL = "stand-in"
# About one token for a Hangul syllable and a half, or for four Latin letters.
BYTES_PER_TOKEN = 4
RULES: dict[str, Callable[[str], dict[str, Any]]] = {
    "OverallReply": letter_rules.overall,
    "AnswerReply": letter_rules.verdicts,
    "LinesReply": posting_rules.from_lines,
    "ImageReply": posting_rules.from_images,
    "ChoiceReply": posting_rules.choice,
    "SectionReply": posting_rules.tidied,
    "SummaryReply": posting_rules.summary,
}


class UnknownRequest(ValueError):
    """The request is not one that the pipelines send."""


def reply(body: dict[str, Any]) -> dict[str, Any]:
    """The response to a request's body, chosen by the name of the reply that it asks for."""
    name = body.get("text", {}).get("format", {}).get("name")
    if name not in RULES:
        raise UnknownRequest(f"The stand-in model has no rule for the reply {name!r}.")
    return envelope(body, json.dumps(RULES[name](prompt_text(body)), ensure_ascii=False, separators=(",", ":")))


def envelope(body: dict[str, Any], text: str) -> dict[str, Any]:
    """A completed response that holds `text`, with estimated usage."""
    used, written, key = input_tokens(body), _tokens(text), uuid.uuid4().hex
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "id": f"resp_{key}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "model": body.get("model", MODEL),
        "output": [
            {"id": f"msg_{key}", "type": "message", "role": "assistant", "status": "completed", "content": content}
        ],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": used,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": used + written,
        },
    }


def prompt_text(body: dict[str, Any]) -> str:
    """The request's input, without its instructions and images."""
    given = body.get("input", "")
    if isinstance(given, str):
        return given
    contents = [message["content"] for message in given]
    parts = [part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content)]
    return "\n".join(part["text"] for part in parts if "text" in part)


def input_tokens(body: dict[str, Any]) -> int:
    return _tokens(body.get("instructions") or "") + _tokens(prompt_text(body))


def _tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
