"""What every request passes first: ids, admission, limits, headers, and the last word on errors.

A path can hold an applicant's link, so logs, metrics and spans name only the route's template.
"""

import re
import time
from http import HTTPMethod

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.review.journal import new_id
from jobdri_tasks.web.answers import problem
from jobdri_tasks.web.limits import checked_json, read_body
from jobdri_tasks.web.service import API_PREFIX, Service

_REQUEST_ID = re.compile(r"[\w.:=+/-]{1,100}", re.ASCII)
_UNRECORDED = ("/health", "/live", "/metrics")
_LOCKED = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'"
_DOCS_PAGE = "default-src 'self' 'unsafe-inline' data:"  # it has a script, which can reach no other host
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}


class Front:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["path"] in _UNRECORDED and scope["method"] == "GET"):
            await self._app(scope, receive, send)
            return
        request, began_at, status = Request(scope, receive), time.time(), 0
        given_id = request.headers.get("x-request-id", "")
        request.state.request_id = request_id = given_id if _REQUEST_ID.fullmatch(given_id) else new_id()
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        policy = f"{_DOCS_PAGE if scope['path'] == '/docs' else _LOCKED}; frame-ancestors 'none'"

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = int(message["status"])
                own = {"X-Request-Id": request_id, "Content-Security-Policy": policy}
                MutableHeaders(scope=message).update(_HEADERS | own)
            await send(message)

        with (
            tracing.span(f"HTTP {method}", tracing.valid(request.headers.get("traceparent"))) as span,
            logs.context(requestId=request_id, traceId=tracing.trace_id(tracing.current())),
        ):
            try:
                if scope["path"].startswith(API_PREFIX):
                    scope["path"] = scope["path"].removesuffix("/")
                    receive = await self._admit(request)
                await self._app(scope, receive, send_with_headers)
            except Exception as error:
                if status:
                    raise
                await problem(error, request_id)(scope, receive, send_with_headers)
            route, seconds = getattr(scope.get("route"), "path", "unrouted"), time.time() - began_at
            span |= {"http.request.method": method, "http.route": route, "http.response.status_code": status}
            span["error.type"] = str(status) if status >= 500 else None
            metrics.HTTP_REQUESTS.observe(seconds, method, route, str(status))
            actor = request.state.call.actor if hasattr(request.state, "call") else None
            who = {"companyId": actor.company_id, "keyId": actor.ref} if actor else {}
            log = logs.debug if method == "GET" and status < 400 else logs.info  # polling would drown the rest
            log("http.request", method=method, route=route, status=status, latencyMs=round(seconds * 1000), **who)

    async def _admit(self, request: Request) -> Receive:
        """Returns the checked body, which is JSON whatever the client called it."""
        request.state.call = await run_in_threadpool(self._service.admit, request)
        unread = [{"type": "http.request", "body": checked_json(await read_body(request))}]
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        return receive
