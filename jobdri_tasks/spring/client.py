"""HTTP calls to Spring, and what each kind of answer means."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple, cast

import requests
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.exceptions import ConnectTimeoutError, HTTPError

from jobdri_tasks.observe import logs, metrics, tracing
from jobdri_tasks.runs.run import Kind
from jobdri_tasks.settings import Settings
from jobdri_tasks.wire import encode

_PREFIXES = {Kind.ANALYSIS: ("/analysis", "analysis"), Kind.POSTING: ("/job-postings", "job_posting")}
# An endpoint's name in metrics, and its method, path and field in the log.
_ENDPOINTS = {
    "task_status": ("GET", "/tasks/{}", None),
    "task_result": ("GET", "/tasks/{}/result", None),
    "running": ("POST", "/tasks/{}/running", None),
    "failed": ("POST", "/tasks/{}/failed", None),
    "context": ("POST", "/context", "contextFetchLatencyMs"),
    "candidates": ("POST", "/classification/candidates", "candidateFetchLatencyMs"),
    "result": ("POST", "/tasks/{}/result", "resultStoreLatencyMs"),
    "complete": ("POST", "/tasks/{}/complete", "completeDeliveryLatencyMs"),
    "finalize": ("POST", "/ingest/finalize", "finalizeDeliveryLatencyMs"),
}
_EVENTS = {"context": "worker.context.fetch.completed", "result": "worker.result.store.completed"}
_ALSO_TIMED_IN = {"context": metrics.CONTEXT_FETCHES} | dict.fromkeys(
    ["complete", "finalize", "failed"], metrics.CALLBACKS
)
_BAD_KEY = "내부 worker 인증에 실패했습니다."
_SCORE_REFUSED = "SERVER_5031"
_CONNECT_TIMEOUT_S = 5
_BUSY_S = 1
_READ_BYTES = 65_536
FINALIZE_STARTS_WITHIN_S = 3  # or it is not sent, so that a successor knows when it must be over


class Unavailable(Exception):
    """Spring is down, unwell or refusing our key. The same call may work later."""

    def __init__(self, code: str, *, may_be_running: bool = False) -> None:
        super().__init__(code)
        self.code, self.may_be_running = code, may_be_running


class Refused(Exception):
    """Spring understood the call and said no. `code` is Spring's own; its error text may quote the applicant."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    @property
    def is_unknown_task(self) -> bool:
        return self.code in ("ANALYSIS_4042", "JOB_POSTING_4042")


class _Route(NamedTuple):
    """An endpoint of one kind of task, and how its calls show in the log and the metrics."""

    name: str
    task_type: str
    method: str
    path: str
    event: str
    latency_field: str
    also_timed_in: metrics.Duration | None

    def record(self, seconds: float, fields: dict[str, Any]) -> None:
        code = fields.get("errorCode") or fields.get("responseCode")
        outcome = "not_found" if code == "WORKER_RESULT_4041" else "failed" if code else "succeeded"
        fields["latencyMs"] = fields[self.latency_field] = round(seconds * 1000)
        if outcome == "failed":
            logs.warning("worker.api.failed", **fields)
        else:
            logs.info(self.event, **fields)
        metrics.SPRING_CALLS.observe(seconds, self.task_type, self.name, self.method, outcome)
        if self.also_timed_in:
            self.also_timed_in.observe(seconds, self.task_type, self.name, outcome)


@cache
def _route(kind: Kind, endpoint: str) -> _Route:
    (prefix, label), (method, path, latency_field) = _PREFIXES[kind], _ENDPOINTS[endpoint]
    return _Route(
        name=f"{label}_{endpoint}",
        task_type=kind.label,
        method=method,
        path=prefix + ("/ingest" if (kind, endpoint) == (Kind.POSTING, "context") else "") + path,
        event=_EVENTS.get(endpoint, "worker.api.response"),
        latency_field=latency_field or "latencyMs",
        also_timed_in=_ALSO_TIMED_IN.get(endpoint),
    )


class _OneHost(HTTPAdapter):
    """Chooses its pool once, and answers with only a status and a body."""

    def __init__(self, slots: int, timeout_s: float) -> None:
        super().__init__(pool_maxsize=slots)
        self._timeout_s = timeout_s
        self._pool: Any = None

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        self._pool = self._pool or super().get_connection_with_tls_context(*args, **kwargs)
        return self._pool

    def build_response(self, req: Any, resp: Any) -> Any:
        """The library's timeout is for each read, so a body that trickles would hold its slot for ever."""
        content, deadline = b"", time.monotonic() + self._timeout_s
        while not resp.isclosed():
            if time.monotonic() > deadline:
                resp.close()
                raise TimeoutError
            content += resp.read1(_READ_BYTES)
        return resp.status, content


class Spring:
    def __init__(self, settings: Settings, slots: int = 1) -> None:
        """At most `slots` calls are in flight at once."""
        self._base = f"{settings.spring_api_base_url}/api/internal/worker"
        self._headers = {"X-Internal-Api-Key": settings.app_worker_internal_api_key, "Accept": "application/json"}
        self._slots = threading.Semaphore(slots)
        self._busy_until = 0.0
        # A first context can take many seconds, so those calls leave a slot to the ones that keep tasks alive.
        self._context_slots = threading.Semaphore(max(slots - 1, 1))
        # A session would read proxies, cookies and hooks anew on every call, which costs as much as the call.
        self._adapter = _OneHost(slots, settings.spring_timeout_seconds)
        self._options: dict[str, Any] = dict(
            requests.Session().merge_environment_settings(self._base, {}, False, None, None)
        )
        self._options["timeout"] = (_CONNECT_TIMEOUT_S, settings.spring_timeout_seconds)

    @property
    def is_busy(self) -> bool:
        """Whether calls are queueing for a slot, or just were."""
        return time.monotonic() < self._busy_until

    @contextmanager
    def _slot(self) -> Iterator[None]:
        if not self._slots.acquire(blocking=False):
            self._busy_until = time.monotonic() + _BUSY_S
            self._slots.acquire()
        try:
            yield
        finally:
            self._slots.release()

    def call(
        self, kind: Kind, endpoint: str, task_id: str = "", body: Any = None, request_id: str | None = None
    ) -> Any:
        """Returns the reply's `result`, or raises `Unavailable` or `Refused`."""
        route = _route(kind, endpoint)
        path = route.path.format(task_id)
        fields: dict[str, Any] = {"method": route.method, "path": path}
        logs.debug("worker.api.request", **fields)
        with (
            tracing.span(f"spring {route.name}") as attributes,
            self._context_slots if route.name == "analysis_context" else nullcontext(),
        ):
            began = time.monotonic()
            try:
                with self._slot():
                    if endpoint == "finalize" and time.monotonic() - began > FINALIZE_STARTS_WITHIN_S:
                        raise Unavailable("SPRING_BUSY")
                    began = time.monotonic()
                    status, content = self._send(route.method, path, body, request_id)
                fields["status"] = attributes["http.response.status_code"] = status
                return _result(endpoint, status, content)
            except (Unavailable, Refused) as error:
                fields["errorCode" if isinstance(error, Unavailable) else "responseCode"] = error.code
                raise
            finally:
                route.record(time.monotonic() - began, fields)

    def _send(self, method: str, path: str, body: Any, request_id: str | None) -> tuple[int, bytes]:
        request = requests.PreparedRequest()
        request.method, request.url = method, self._base + path
        request.headers = headers = CaseInsensitiveDict(self._headers, traceparent=tracing.current())
        if request_id:
            headers["X-Request-Id"] = request_id
        if body is not None:
            request.body = content = encode(body)
            headers.update({"Content-Type": "application/json", "Content-Length": str(len(content))})
        try:
            return cast(tuple[int, bytes], self._adapter.send(request, **self._options))
        except (OSError, HTTPError) as error:
            # A refused connection is a `ConnectTimeoutError` too. After a TLS or proxy error the call may have arrived.
            reason = getattr(error.args[0], "reason", None) if error.args else None
            never_connected = isinstance(reason, ConnectTimeoutError)
            raise Unavailable("SPRING_UNREACHABLE", may_be_running=not never_connected) from None


def _result(endpoint: str, status: int, content: bytes) -> Any:
    try:
        envelope = json.loads(content)
        code = str(envelope["code"])[:40]
        # Every run ends by its task's status, so a reply that lacks one is no reply.
        if envelope["isSuccess"] and status < 300 and (endpoint != "task_status" or envelope["result"]["status"]):
            return envelope.get("result")
    except (ValueError, TypeError, KeyError):  # a proxy's page, or a base URL that is not Spring's
        raise Unavailable(f"SPRING_HTTP_{status}", may_be_running=status == 504) from None
    if status == 401 or envelope.get("error") == _BAD_KEY:
        raise Unavailable("SPRING_KEY_REFUSED")
    if code == _SCORE_REFUSED or (400 <= status < 500 and status not in (408, 429)):
        raise Refused(code)
    raise Unavailable(f"SPRING_HTTP_{status}", may_be_running=status == 504)
