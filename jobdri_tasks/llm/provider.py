"""HTTP calls to the provider.

They run on one event loop per process. There a deadline covers the whole call, however the reply trickles, and a
call in flight costs no thread.
"""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from queue import SimpleQueue

import httpx2
import openai

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.protocol import Answer, read_answer
from jobdri_tasks.llm.transport import Client
from jobdri_tasks.settings import Settings


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._client = Client(settings)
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
                response = await self._client.create_response(body)
        except TimeoutError:
            answer = Answer(failure=Code.AI_RUNTIME_TEMPORARY_TIMEOUT)
        except (openai.APIConnectionError, httpx2.HTTPError):
            answer = Answer(failure=Code.AI_RUNTIME_TEMPORARY_CONNECTION)
        else:
            answer = read_answer(response.status_code, response.content)
            answer.headers = dict(response.headers.items())
        answer.sent_at, answer.seconds = sent_at, time.time() - sent_at
        return answer
