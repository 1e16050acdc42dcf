import heapq
import time
from email.utils import formatdate

import pytest

from jobdri_tasks.failures import Code
from jobdri_tasks.llm.gate import Gate, HeldBack, Size
from jobdri_tasks.llm.limits import retry_after_s
from jobdri_tasks.llm.protocol import Answer
from jobdri_tasks.llm.sharing import Sharing
from jobdri_tasks.settings import Settings

DOWN, LIMITED = Code.AI_RUNTIME_TEMPORARY_SERVER, Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT
CALL = Size(text_bytes=10_000, output_cap=1500)


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


def fail(gate, code, times=1, **headers):
    for _ in range(times):
        gate.learn(
            Answer(failure=code, headers={name.replace("_", "-"): value for name, value in headers.items()}), CALL
        )


def limit_headers(per_s, left, depth):
    return {
        "x-ratelimit-limit-tokens": str(per_s * 60),
        "x-ratelimit-remaining-tokens": str(int(left)),
        "x-ratelimit-reset-tokens": f"{(depth - left) / per_s * 1000:.0f}ms",
    }


def test_the_circuit_opens_lets_one_call_probe_and_closes(clock):
    gate = Gate(clock)
    fail(gate, DOWN, times=4)
    assert gate.admit([CALL, CALL]) == [0, 0]
    fail(gate, DOWN)
    with pytest.raises(HeldBack, match=DOWN.name):
        gate.admit([CALL])
    clock.now += 2
    assert gate.admit([CALL, CALL, CALL]) == [0]
    with pytest.raises(HeldBack):
        gate.admit([CALL])
    gate.learn(Answer("{}"), CALL)
    assert gate.admit([CALL, CALL]) == [0, 0]


def test_one_jobs_bad_replies_do_not_open_the_circuit(clock):
    gate = Gate(clock)
    fail(gate, Code.AI_RESPONSE_PARSE_REFUSAL, times=20)
    assert gate.admit([CALL]) == [0]


def test_an_empty_account_is_tried_again_only_now_and_then(clock):
    gate = Gate(clock)
    fail(gate, Code.AI_RUNTIME_AUTH_QUOTA)
    clock.now += 14
    with pytest.raises(HeldBack, match="AUTH_QUOTA"):
        gate.admit([CALL])


def test_a_short_pause_is_spent_on_the_call_and_a_long_one_in_the_broker(clock):
    gate = Gate(clock)
    fail(gate, LIMITED, retry_after="10")
    with pytest.raises(HeldBack) as held:
        gate.admit([CALL])
    assert 8 <= held.value.retry_after_s <= 10
    clock.now += 9
    assert gate.admit([CALL]) == [1]
    with pytest.raises(HeldBack):
        gate.admit([CALL], yields=True)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after": "3", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "86400"}, 60),
        *(({"retry-after": value}, 0) for value in ("soon", "-1", "nan", "12:xx", "")),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after_s(headers) == seconds


def test_retry_after_as_a_date():
    assert 20 < retry_after_s({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30


@pytest.mark.parametrize(("states_limit", "hidden_cost"), [(True, 0), (True, 1500), (False, 0)])
def test_a_burst_is_paced_to_the_limit_with_few_refusals(clock, states_limit, hidden_cost):
    """600 calls at once against a simulated limit, which may count more than their input, or not state itself."""
    per_s, depth, cost, calls = 30_000, 60_000, 2500 + hidden_cost, 600
    gate, left, refusals, began = Gate(clock), depth, 0, clock.now
    events = [(began, "send"), *[(began + 0.1, "ask")] * (calls - 1)]
    while events:
        at, event = heapq.heappop(events)
        left, clock.now = min(depth, left + (at - clock.now) * per_s), at
        if event == "ask":
            try:
                heapq.heappush(events, (at + gate.admit([CALL])[0], "send"))
            except HeldBack as held:
                heapq.heappush(events, (at + held.retry_after_s, "ask"))
        elif left >= cost:
            left -= cost
            headers = limit_headers(per_s, left, depth) if states_limit else {}
            gate.learn(Answer("{}", headers=headers, sent_at=at, input_tokens=2500), CALL)
        else:
            refusals += 1
            fail(gate, LIMITED, retry_after_ms=str((cost - left) / per_s * 1000))
            heapq.heappush(events, (at + 1, "ask"))
    unforeseeable = 0 if states_limit else calls  # without headers, only the first burst's refusals reveal the limit
    assert refusals - unforeseeable < calls / 4
    assert clock.now - began < 1.3 * calls * cost / per_s


def test_processes_share_the_circuit_and_the_limit_through_redis(redis_url, clock):
    settings = Settings(redis_url=redis_url, openai_api_key="sk-one")
    ours, theirs, other_account = Gate(clock), Gate(clock), Gate(clock)
    links = [Sharing(settings, {"m": ours}), Sharing(settings, {"m": theirs})]
    links.append(Sharing(settings.model_copy(update={"openai_api_key": "sk-two"}), {"m": other_account}))

    def exchange():
        for link in links * 2:
            link.exchange()

    fail(ours, DOWN, times=5)
    exchange()
    assert theirs.circuit.is_open and not other_account.circuit.is_open
    clock.now += 3
    theirs.learn(Answer("{}", headers=limit_headers(1000, 0, 1000), sent_at=clock.now), CALL)
    exchange()
    assert not ours.circuit.is_open
    assert ours.admit([Size(2000, 0)]) == theirs.admit([Size(2000, 0)]) == [0.5]
    exchange()
    assert ours.admit([Size(2000, 0)]) == [1.5]
