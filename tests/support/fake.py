"""What the fake Spring and the fake OpenAI share: an HTTP server on a thread, a record of calls, and faults."""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from tests.support.processes import LOOPBACK, free_port, release_port


@dataclass
class Call:
    """One request. `status` and `reply` stay None until it is answered."""

    endpoint: str
    method: str
    path: str
    headers: Any  # case-insensitive
    raw: bytes
    body: Any
    task_id: str | None = None
    at: float = field(default_factory=time.monotonic)
    status: int | None = None
    reply: Any = None
    lost: bool = False  # the answer never reached the caller


@dataclass
class Answer:
    status: int
    body: Any  # bytes and text are sent as they are, anything else as JSON
    headers: dict = field(default_factory=dict)


@dataclass(eq=False)
class Fault:
    """What happens to matching calls, in the order of the fields."""

    endpoint: str | None = None  # None matches all
    when: Callable[[Call], bool] | None = None
    times: int | None = None  # None lasts until `clear_faults`
    hold: bool = False  # wait for `release`; unreleased, this is a stall
    delay: float = 0.0  # seconds
    status: int | None = None  # with this or `body`, the call has no effect and gets this answer
    body: Any = None
    headers: dict = field(default_factory=dict)
    then: Callable[[Call], None] | None = None  # runs after the call's effect and before its answer is sent
    lose_reply: bool = False  # close the connection in place of answering
    trickle: float = 0.0  # seconds over which the body is sent
    calls: list = field(default_factory=list)  # those that it has met

    def release(self):
        self.hold = False

    def matches(self, call):
        spent = self.times is not None and len(self.calls) >= self.times
        return not spent and self.endpoint in (None, call.endpoint) and (self.when is None or self.when(call))


class Fake:
    """Subclasses give `endpoints`, `identify(call)`, `async answer(call)` and `error_body(status)`.

    `hook(call)` sees each call first, on a thread where it may block, and may return a Fault for that call.
    """

    endpoints = ()

    def __init__(self):
        self.port = free_port()
        self.calls = []
        self.hook = None
        self.in_flight = self.most_in_flight = 0
        self.crashes = []  # errors in the fake itself or in a hook, raised by `close`
        self._faults = []
        self._listener = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=type(self).__name__, daemon=True)
        self._thread.start()
        self.start()

    def fault(self, endpoint=None, **effects):
        """Adds a Fault and returns it. The oldest one that matches a call applies."""
        assert endpoint is None or endpoint in self.endpoints, f"no endpoint {endpoint}; there are {self.endpoints}"
        fault = Fault(endpoint, **effects)
        self._faults.append(fault)
        return fault

    def clear_faults(self):
        faults, self._faults = self._faults, []
        for fault in faults:
            fault.release()

    def calls_to(self, endpoint=None, task_id=None):
        assert endpoint is None or endpoint in self.endpoints, f"no endpoint {endpoint}; there are {self.endpoints}"
        return [call for call in self.calls if endpoint in (None, call.endpoint) and task_id in (None, call.task_id)]

    def start(self):
        self._run(self._listen())

    def stop(self):
        """Goes down: drops every connection and refuses new ones, keeping its state for `start`."""
        self._run(self._hang_up())

    def close(self):
        self.stop()
        self._run(self._cancel_calls())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        release_port(self.port)
        if self.crashes:
            raise self.crashes[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    async def _listen(self):
        if not self._listener:
            self._server = web.Server(self._serve, access_log=None)
            self._listener = await self._loop.create_server(self._server, LOOPBACK, self.port, backlog=2048)

    async def _hang_up(self):
        if self._listener:
            self._listener.close()
            self._listener = None
            for connection in self._server.connections:
                if connection.transport:
                    connection.transport.abort()

    async def _cancel_calls(self):
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, request):
        try:
            raw = await request.content.read()
        except ConnectionError:
            return web.Response(status=400)
        try:
            body = json.loads(raw)
        except ValueError:
            body = None
        call = Call("unknown", request.method, request.path, request.headers, raw, body)
        self.identify(call)
        self.calls.append(call)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            fault, answer = await self._decide(call)
        except Exception as error:
            self.crashes.append(error)
            raise
        finally:
            self.in_flight -= 1
        return await self._send(request, call, fault, answer)

    async def _decide(self, call):
        fault = await asyncio.to_thread(self.hook, call) if self.hook else None
        if not isinstance(fault, Fault):
            fault = next((fault for fault in self._faults if fault.matches(call)), None) or Fault()
        fault.calls.append(call)
        while fault.hold:
            await asyncio.sleep(0.02)
        if fault.delay:
            await asyncio.sleep(fault.delay)
        if fault.status is None and fault.body is None:
            answer = await self.answer(call)
        else:
            status = fault.status or 200
            answer = Answer(status, self.error_body(status) if fault.body is None else fault.body)
        call.reply, call.status = answer.body, answer.status
        if fault.then:
            await asyncio.to_thread(fault.then, call)
        return fault, answer

    async def _send(self, request, call, fault, answer):
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | answer.headers | fault.headers
        call.lost = fault.lose_reply or request.transport is None
        if fault.lose_reply and request.transport:
            request.transport.abort()
        if call.lost or not fault.trickle:
            return web.Response(status=answer.status, body=body, headers=headers)
        response = web.StreamResponse(status=answer.status, headers=headers)
        pieces = max(2, int(fault.trickle * 10))
        try:
            await response.prepare(request)
            # JSON may start with white space, which keeps bytes flowing however short the body is.
            for _ in range(pieces):
                await response.write(b" ")
                await asyncio.sleep(fault.trickle / pieces)
            await response.write_eof(body)
        except ConnectionError:
            call.lost = True
        return response
