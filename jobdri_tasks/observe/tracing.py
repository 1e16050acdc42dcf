"""Traces. A run stores one W3C `traceparent`, and each of its spans descends from it, in whichever process.

The OpenTelemetry SDK is loaded only when its standard variables ask for an export.
"""

import os
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from jobdri_tasks.observe import logs
from jobdri_tasks.settings import Settings

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_current: ContextVar[str | None] = ContextVar("traceparent", default=None)
_provider: "TracerProvider | None" = None


def configure(settings: Settings) -> None:
    global _provider  # noqa: PLW0603
    if not any(map(os.environ.get, _ENDPOINTS)) or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", settings.app_name)
    try:
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except Exception as error:
        logs.warning("worker.tracing.failed", exception=logs.describe(error))
    else:
        _provider = provider


def flush() -> None:
    if _provider:
        _provider.force_flush(2000)


def valid(traceparent: object) -> str | None:
    return traceparent if isinstance(traceparent, str) and _TRACEPARENT.fullmatch(traceparent) else None


def current() -> str:
    """The `traceparent` of the open span, or else of a new trace."""
    return _current.get() or f"00-{random.getrandbits(128):032x}-{random.getrandbits(64):016x}-01"


def trace_id(traceparent: str) -> str:
    return traceparent[3:35]


@contextmanager
def span(name: str, parent: str | None = None, *, started_at: float = 0, **attributes: Any) -> Iterator[dict[str, Any]]:
    """A span under `parent`, or else under the open one. Yields its attributes; an `error.type` marks it failed."""
    parent = parent or _current.get()
    opened = None
    if _provider:
        from opentelemetry.propagate import extract, inject
        from opentelemetry.trace import StatusCode, set_span_in_context

        with suppress(Exception):
            carrier = {"traceparent": parent or ""}
            start_ns = int(started_at * 1e9) or None
            opened = _provider.get_tracer("jobdri").start_span(name, extract(carrier), start_time=start_ns)
            inject(carrier, set_span_in_context(opened))
            parent = carrier["traceparent"]
    token = _current.set(parent or current())
    try:
        yield attributes
    except Exception as error:
        attributes.setdefault("error.type", type(error).__name__)
        raise
    finally:
        _current.reset(token)
        if opened:
            opened.set_attributes({key: value for key, value in attributes.items() if value is not None})
            if attributes.get("error.type"):
                opened.set_status(StatusCode.ERROR)
            opened.end()
