import gzip
import json
from contextlib import closing

import pytest

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.provider import Provider
from jobdri_tasks.settings import Settings


def ask(url, *bodies):
    with closing(Provider(Settings(openai_api_key="sk-ours", openai_base_url=url))) as ours:
        return [answer for body in bodies for group in ours.send([(body, 0)], 10) for _, answer in group]


def test_each_call_has_its_own_body_and_the_sdks_headers(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    provider.fault(body=provider.envelope("{}"), headers={"X-Request-Id": "req_1"})
    answers = ask(provider.url, b"{}", '{"input": "더 긴 본문"}'.encode())
    assert [(answer.text, answer.headers["x-request-id"]) for answer in answers] == [("{}", "req_1")] * 2
    assert [call.body for call in provider.calls] == [{}, {"input": "더 긴 본문"}]
    for call in provider.calls:
        sent = [call.headers[name] for name in ("Authorization", "OpenAI-Project", "Content-Type")]
        assert sent == ["Bearer sk-ours", "proj_1", "application/json"]


def test_a_compressed_answer_is_read(provider):
    packed = gzip.compress(json.dumps(provider.envelope("답")).encode())
    provider.fault(body=packed, headers={"Content-Encoding": "gzip"})
    assert ask(provider.url, b"{}")[0].text == "답"


@pytest.mark.parametrize("fault", [{"lose_reply": True}, {"body": b"no gzip", "headers": {"Content-Encoding": "gzip"}}])
def test_a_broken_answer_is_a_temporary_failure(provider, fault):
    provider.fault(**fault)
    assert ask(provider.url, b"{}")[0].failure is Code.AI_RUNTIME_TEMPORARY_CONNECTION


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", 1), ("127.0.0.1", 0)])
def test_the_environments_proxy_is_used(provider, spring, monkeypatch, no_proxy, proxied):
    monkeypatch.setenv("http_proxy", spring.url)  # any server will do to see where the call goes
    monkeypatch.setenv("no_proxy", no_proxy)
    ask(provider.url, b"{}")
    assert (len(spring.calls), len(provider.calls)) == (proxied, 1 - proxied)
