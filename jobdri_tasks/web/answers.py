"""JSON answers, and errors as RFC 9457 problems."""

import json
import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from jobdri_tasks.db.database import UNAVAILABLE
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.review.refusals import Refusal, invalid
from jobdri_tasks.review.values import Value
from jobdri_tasks.runs.run import Kind

PROBLEM_JSON = "application/problem+json"
_ERRORS_SHOWN = 20
_BAD_INPUT = (400, 413, 422)
_BAD_TYPE = ("type", f"must be {' or '.join(Kind)}")


class Problem(Value):
    type: str
    title: str
    status: int
    detail: str
    code: str
    request_id: str


def as_json(
    data: Any, status: int = 200, headers: Mapping[str, str] | None = None, media_type: str = "application/json"
) -> Response:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return Response(text.encode(errors="backslashreplace"), status, headers, media_type)


def as_refusal(error: Exception) -> Refusal:
    """What a client may know of the error. An unexpected one is logged, without its text."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return invalid(*map(_explained, error.errors()[:_ERRORS_SHOWN]))
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        return Refusal(status, status.name, f"{status.description}.")
    if isinstance(error, UNAVAILABLE):
        logs.error("http.request.failed", errorCode="DATABASE_UNAVAILABLE", exception=logs.describe(error))
        return Refusal(503, "SERVICE_UNAVAILABLE", "Try again shortly, with the same Idempotency-Key.", retryAfter=2)
    logs.error("http.request.failed", errorCode="INTERNAL_ERROR", exception=logs.describe(error))
    return Refusal(500, "INTERNAL_ERROR", "The request failed. Quote its requestId to the operator.")


def _explained(error: Mapping[str, Any]) -> tuple[str, str]:
    if error["type"].startswith("union_tag"):  # its message would quote the input
        return _BAD_TYPE
    where, *path = error["loc"]
    field = ".".join(str(part) for part in path if part not in Kind.__members__.values())
    return field or where, error["msg"].removeprefix("Value error, ")


def problem(error: Exception, request_id: str) -> Response:
    refusal = as_refusal(error)
    if refusal.status in _BAD_INPUT:
        metrics.INVALID_REQUESTS.add(refusal.code)
    headers = dict(getattr(error, "headers", None) or {})
    if refusal.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if "retryAfter" in refusal.members:
        headers["Retry-After"] = str(math.ceil(refusal.members["retryAfter"]))
    title = HTTPStatus(refusal.status).phrase
    body = Problem(type="about:blank", title=title, request_id=request_id, **vars(refusal))
    return as_json(body.wire() | refusal.members, refusal.status, headers, PROBLEM_JSON)
