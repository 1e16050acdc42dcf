"""The fake OpenAI's answers and faults, as the real SDK sees them."""

from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.support.processes import wait_until


@pytest.fixture
def client(provider):
    provider.text = "안녕하세요"
    with openai.OpenAI(base_url=provider.url, api_key=provider.key, max_retries=0) as client:
        yield client


def ask(client):
    return client.responses.create(model="gpt-4.1-mini", input="자기소개서", max_output_tokens=600)


def test_a_held_call_is_paid_for_only_once_released(provider, client):
    held = provider.fault(hold=True)
    with ThreadPoolExecutor() as pool:
        response = pool.submit(ask, client)
        wait_until(lambda: held.calls)
        paid_while_held = len(provider.answered)
        held.release()
    assert (paid_while_held, len(provider.answered), response.result().output_text) == (0, 1, "안녕하세요")


def test_errors_carry_their_code_and_retry_hint(provider, client):
    provider.fail(429, "insufficient_quota", retry_after=2, times=1)
    with pytest.raises(openai.RateLimitError) as refused:
        ask(client)
    assert (refused.value.type, refused.value.response.headers["retry-after"]) == ("insufficient_quota", "2")
    assert client.models.retrieve("gpt-4.1-mini").id == "gpt-4.1-mini"


def test_the_token_limit_counts_the_output_cap(provider, client):
    provider.limit_tokens(1000, per_seconds=3600)
    ask(client)
    with pytest.raises(openai.RateLimitError) as refused:
        ask(client)
    assert 390 < int(refused.value.response.headers["x-ratelimit-remaining-tokens"]) < 600


def test_a_trickled_body_arrives_whole(provider, client):
    provider.fault(trickle=0.2)
    assert ask(client).output_text == "안녕하세요"
