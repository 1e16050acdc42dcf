"""The SDK's client, cut down for one endpoint. Its work on a call would otherwise be a quarter of a job's CPU."""

import urllib.request
from typing import Any, cast

import aiohttp
import httpx2
import openai
import yarl
from openai._models import FinalRequestOptions

from jobdri_tasks.settings import Settings

_CONNECT_TIMEOUT_S = 5
_KEEP_ALIVE_S = 30
_CREATE = FinalRequestOptions.construct(method="post", url="/responses")


class _Aiohttp(httpx2.AsyncClient):
    """Hands a body straight to aiohttp. The first request's URL and headers serve for all."""

    _session: aiohttp.ClientSession | None = None

    def _open(self, first: httpx2.Request) -> aiohttp.ClientSession:
        """With the proxy and the certificates that the environment names."""
        proxies = {} if urllib.request.proxy_bypass(first.url.host) else urllib.request.getproxies()
        self._url = yarl.URL(str(first.url))
        self._session = aiohttp.ClientSession(
            headers={name: value for name, value in first.headers.items() if name != "content-length"},
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S, ssl=httpx2.create_ssl_context()),
            proxy=proxies.get(first.url.scheme) or proxies.get("all"),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,  # `httpx2.Response` does
        )
        return self._session

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        session = self._session or self._open(request)
        try:
            async with session.post(self._url, data=request.content) as got:
                return httpx2.Response(got.status, headers=got.raw_headers, content=await got.read(), request=request)
        except aiohttp.ClientError as error:
            raise httpx2.ConnectError(type(error).__name__, request=request) from None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class Client(openai.AsyncOpenAI):
    """It neither retries nor times a call: the engine does both."""

    _template: httpx2.Request | None = None

    def __init__(self, settings: Settings) -> None:
        url = settings.openai_base_url
        http_client = _Aiohttp(transport=httpx2.AsyncBaseTransport())
        super().__init__(
            api_key=settings.openai_api_key, base_url=url, max_retries=0, timeout=None, http_client=http_client
        )

    async def create_response(self, body: bytes) -> httpx2.Response:
        """The answer, whatever its status."""
        try:
            return await self.request(httpx2.Response, _CREATE.model_copy(update={"content": body}))
        except openai.APIStatusError as error:
            return error.response

    def _build_request(self, options: FinalRequestOptions, *, retries_taken: int = 0) -> httpx2.Request:
        """Builds the URL and the headers once."""
        if self._template is None:
            self._template = super()._build_request(options, retries_taken=retries_taken)
            del self._template.headers["Content-Length"]
        like = self._template
        return httpx2.Request("POST", like.url, headers=like.headers, content=cast(bytes, options.content))
