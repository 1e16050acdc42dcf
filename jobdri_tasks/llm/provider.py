"""HTTP calls to the provider.

They run on one event loop per process. There a deadline covers the whole call, however the reply trickles, and a
call in flight costs no thread.
"""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from typing import cast

import httpx2
import openai
from openai._models import FinalRequestOptions

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.protocol import Answer, read_answer
from jobdri_tasks.settings import Settings

_CONNECT_TIMEOUT_S = 5
_CREATE = FinalRequestOptions.construct(method="post", url="/responses")


class _Client(openai.AsyncOpenAI):
    """Posts to one endpoint only, and so builds its URL and headers once: a third of the SDK's work on a call."""

    _template: httpx2.Request | None = None

    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        if self._template is None:
            self._template = super()._build_request(options, retries_taken=retries_taken)
            del self._template.headers["Content-Length"]
        like, body = self._template, cast(bytes, options.content)
        return httpx2.Request("POST", like.url, headers=like.headers, content=body, extensions=like.extensions)


class Provider:
    def __init__(self, settings: Settings) -> None:
        limits = httpx2.Limits(max_connections=4000, keepalive_expiry=30)
        self._client = _Client(
            api_key=settings.openai_api_key,
            base_url=settings.openai_base_url,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_TIMEOUT_S),
            http_client=openai.DefaultAioHttpClient(limits=limits),
        )
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="model-calls", daemon=True).start()

    def send(self, requests: Sequence[tuple[bytes, float]], deadline_s: float) -> Iterator[list[tuple[int, Answer]]]:
        """Sends each body after its wait. Yields the answers, by their place, in the groups in which they arrive."""
        arrived: SimpleQueue[tuple[int, asyncio.Task[Answer]]] = SimpleQueue()
        calls = []  # the loop keeps only weak references to its tasks

        def start() -> None:
            for place, (body, wait_s) in enumerate(requests):
                calls.append(self._loop.create_task(self._call(body, wait_s, deadline_s)))
                calls[-1].add_done_callback(lambda call, place=place: arrived.put((place, call)))  # type: ignore[misc]

        self._loop.call_soon_threadsafe(start)
        left = len(requests)
        while left:
            group = [arrived.get()]
            group += [arrived.get() for _ in range(arrived.qsize())]
            left -= len(group)
            yield [(place, call.result()) for place, call in group]

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _call(self, body: bytes, after_s: float, deadline_s: float) -> Answer:
        if after_s:
            await asyncio.sleep(after_s)
        sent_at = time.time()
        try:
            async with asyncio.timeout(deadline_s):
                response = await self._post(body)
        except TimeoutError:
            answer = Answer(failure=Code.AI_RUNTIME_TEMPORARY_TIMEOUT)
        except (openai.APIConnectionError, httpx2.HTTPError):
            answer = Answer(failure=Code.AI_RUNTIME_TEMPORARY_CONNECTION)
        else:
            answer = read_answer(response.status_code, response.content)
            answer.headers = dict(response.headers.items())
        answer.sent_at, answer.seconds = sent_at, time.time() - sent_at
        return answer

    async def _post(self, body: bytes) -> httpx2.Response:
        try:
            return await self._client.request(httpx2.Response, _CREATE.model_copy(update={"content": body}))
        except openai.APIStatusError as error:
            return error.response
