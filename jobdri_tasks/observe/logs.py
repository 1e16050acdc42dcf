"""One JSON object per line on stderr. Callers pass ids, sizes and codes: never a text, and never an exception's."""

import atexit
import json
import logging
import os
import re
import select
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from jobdri_tasks.settings import Settings

WORKER_ID = f"{socket.gethostname()[:80]}:{os.getpid()}"
_WRITE_EVERY_S = 0.03
_FLUSH_PATIENCE_S = 1
_LEVELS = {level: logging.getLevelName(level) for level in range(0, 60, 10)}
_ALWAYS_PRESENT = (
    "timestamp level logger_name event errorCode requestId taskId messageId taskType userId workerId retryCount "
    "queueLatencyMillis logType latencyMs taskProcessingLatencyMs contextFetchLatencyMs candidateFetchLatencyMs "
    "resultStoreLatencyMs finalizeDeliveryLatencyMs completeDeliveryLatencyMs"
)
_SECRETS = re.compile(r"(?<=://)[^/@\s]+(?=@)|[\w.+-]+@[\w-]+\.[\w.-]+|(?<=Bearer )\S+|\bsk-[\w-]+|\beyJ[\w.-]+")
_NAME = re.compile(r"jobdri\.[\w.-]+|[0-9a-f-]{36}|raised unexpected")  # of a task or a queue, or an id
# These libraries' warnings describe connections. Any other's arguments might hold a payload.
_TRUSTED = ("celery.worker.consumer", "kombu", "amqp", "py.warnings", "opentelemetry")

_line: dict[str, Any] = dict.fromkeys(_ALWAYS_PRESENT.split()) | {"logger_name": "jobdri", "workerId": WORKER_ID}
_bound: ContextVar[dict[str, Any] | None] = ContextVar("log_fields", default=None)
_queued: deque[tuple[float, int, str, dict[str, Any] | None, dict[str, Any]]] = deque(maxlen=50_000)
_writing = threading.Lock()
_threshold = logging.CRITICAL + 1  # the shell's commands never call `configure`, and stay quiet


def configure(settings: Settings) -> None:
    """Turns the log on, and sends the libraries' warnings and uncaught errors through it."""
    global _threshold  # noqa: PLW0603
    _threshold = logging.getLevelNamesMapping()[settings.log_level]
    _line.update(logType=settings.app_worker_log_type, service=settings.app_name, env=settings.worker_env)
    logging.basicConfig(handlers=[_LibraryHandler(logging.WARNING)], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    if sys.stderr:  # in a process started without one, its descriptor goes to the next file or socket
        threading.Thread(target=_keep_writing, name="log", daemon=True).start()
        atexit.register(flush)
    sys.excepthook = lambda _kind, crash, _trace: error("worker.app.crashed", exception=describe(crash))
    threading.excepthook = lambda args: sys.excepthook(args.exc_type, args.exc_value or args.exc_type(), None)


@contextmanager
def context(**fields: Any) -> Iterator[None]:
    """Adds the fields to every line written inside the block."""
    token = _bound.set((_bound.get() or {}) | fields)
    try:
        yield
    finally:
        _bound.reset(token)


def describe(exception: BaseException) -> str:
    """An exception's class and where it was raised. Its text is left out, since it may quote the input."""
    frames = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in traceback.walk_tb(exception.__traceback__)]
    ours = [frame for frame in frames[:-1] if frame.startswith("jobdri_tasks")]
    return f"{type(exception).__module__}.{type(exception).__name__} at {' > '.join(ours[-4:] + frames[-1:])}"


def _write(level: int, event: str, **fields: Any) -> None:
    """Only queues the line. A job's thread neither encodes nor waits for whoever reads the log."""
    if level >= _threshold:
        _queued.append((time.time(), level, event, _bound.get(), fields))


def flush() -> None:
    """Waits for the queued lines to be written, but not for a reader that has stopped reading."""
    deadline = time.monotonic() + _FLUSH_PATIENCE_S
    while (_queued or _writing.locked()) and time.monotonic() < deadline:
        time.sleep(0.005)


def _keep_writing() -> None:
    while True:
        time.sleep(_WRITE_EVERY_S)
        with _writing, suppress(Exception):
            _write_queued()


def _write_queued() -> None:
    """Writes whole lines, and no more at once than a pipe takes whole, so that processes do not mix theirs."""
    chunk = b""
    for _ in range(len(_queued)):
        at, level, event, bound, fields = _queued.popleft()
        stamp = f"{datetime.fromtimestamp(at, UTC).isoformat(timespec='milliseconds')[:-6]}Z"
        line = {**_line, **(bound or {}), **fields, "timestamp": stamp, "level": _LEVELS[level], "event": event}
        try:  # with `indent`, a space follows each colon, which searches for `"event": "..."` rely on
            encoded = to_json(line, indent=0, fallback=str).replace(b"\n", b"") + b"\n"
        except PydanticSerializationError:  # a lone surrogate, as in a file name that is not UTF-8
            encoded = json.dumps(line, default=str).encode() + b"\n"
        if chunk and len(chunk) + len(encoded) > select.PIPE_BUF:
            os.write(2, chunk)
            chunk = b""
        chunk += encoded
    if chunk:
        os.write(2, chunk)


debug = partial(_write, logging.DEBUG)
info = partial(_write, logging.INFO)
warning = partial(_write, logging.WARNING)
error = partial(_write, logging.ERROR)


def _without_payloads(record: logging.LogRecord) -> str:
    def shown(value: object) -> object:
        is_safe = isinstance(value, int | float) or (isinstance(value, str) and _NAME.fullmatch(value))
        return value if is_safe else f"<{type(value).__name__}>"

    if isinstance(record.args, Mapping):
        return str(record.msg) % {name: shown(value) for name, value in record.args.items()}
    return str(record.msg) % tuple(map(shown, record.args)) if record.args else str(record.msg)


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(Exception):
            text = record.getMessage() if record.name.startswith(_TRUSTED) else _without_payloads(record)
            fields = {"logger_name": record.name, "message": _SECRETS.sub("***", text[:500]).strip()}
            if record.exc_info and record.exc_info[1]:
                fields["exception"] = describe(record.exc_info[1])
            _write(min(record.levelno // 10 * 10, logging.CRITICAL), "library.log", **fields)
