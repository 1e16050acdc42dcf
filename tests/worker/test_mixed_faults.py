"""A seeded storm: every fake misbehaves at random while messages are repeated and processes and servers die."""

import os
import random
import signal
import time
from collections import Counter

from tests.support.fake import Fault
from tests.worker import harness

SEED = int(os.environ.get("JOBDRI_TEST_SEED", "1"))
SETTINGS = {"SPRING_TIMEOUT_SECONDS": 4, "OPENAI_TIMEOUT_SECONDS": 3}
CONSTANTS = harness.SHORT_LEASES | {"runs.engine._DATABASE_RETRY_S": 1}


def at_random(choices, key_of):
    """A hook that picks a fault from the seed, the call and how often it was made, whatever the order of calls."""
    made = Counter()

    def hook(call):
        key = key_of(call)
        made[key] += 1
        rng = random.Random(f"{SEED} {key} {made[key]}")
        return Fault(**rng.choice(choices)) if made[key] <= 2 and rng.random() < 0.25 else None

    return hook


def test_every_job_ends_once_in_a_storm_of_faults(stack):
    rng, spring, provider = random.Random(SEED), stack.spring, stack.provider
    spring.timeouts = dict.fromkeys(spring.timeouts, 600)
    spring.finalize_seconds = 0.3
    provider.take_time(0.1)
    spring.hook = at_random(
        [{"status": 500}, {"lose_reply": True}, {"delay": 0.5}, {"status": 503, "body": "<html>"}],
        lambda call: (call.endpoint, call.headers.get("X-Request-Id")),
    )
    provider.hook = at_random(
        [{"status": 500}, {"status": 429, "headers": {"retry-after-ms": "200"}}, {"lose_reply": True}, {"trickle": 9}],
        harness.request_hash,
    )
    workers = [harness.start(stack, constants=CONSTANTS, **SETTINGS) for _ in range(2)]
    stored_at = {}

    def kill_a_worker():
        workers.pop(0).kill()
        workers.append(stack.start(*workers[0].command, **workers[0].environment))

    def stop_a_worker():
        workers.pop(0).signal(signal.SIGTERM)
        workers.append(stack.start(*workers[0].command, **workers[0].environment))

    def restart_the_database():
        stack.postgresql.kill()
        stack.postgresql.start()

    def drop_broker_connections():
        stack.rabbitmq.ctl("close_all_connections", "-p", stack.broker.vhost, "storm")

    def restart_spring():
        spring.stop()
        time.sleep(1)
        spring.start()

    blows = [kill_a_worker, kill_a_worker, stop_a_worker, restart_the_database, drop_broker_connections, restart_spring]
    good, bad, cancelled = [], [], []
    for number, blow in enumerate(rng.sample(blows, len(blows))):
        makers = [harness.analysis, harness.posting] * 3 + [harness.doomed, harness.analysis]
        wave = [make(stack, requestId=f"wave{number}-{place}") for place, make in enumerate(makers)]
        good, bad, cancelled = good + wave[:6], [*bad, wave[6]], [*cancelled, wave[7]]
        stack.publish(*wave, *rng.sample(good + bad, 3), celery=rng.random() < 0.5)
        stack.wait_until(lambda wave=wave: any(task.started_at for task in wave), 60)
        time.sleep(rng.uniform(0, 1.5))
        wave[7].cancel()
        rows = harness.query(stack, "SELECT request_hash FROM replies")
        stored_at = {row[0]: time.monotonic() for row in rows} | stored_at
        blow()
    harness.wait_until_idle(stack)

    harness.assert_succeeded_once(stack, *good)
    for task in bad:
        harness.assert_failed_once(stack, task, "VALIDATION_ERROR", "INPUT_NO_COMPANY")
    for task in cancelled:
        assert (task.status, task.credit) in {
            ("CANCELLED", None),
            ("CANCELLED", "REFUNDED"),
            ("SUCCEEDED", "CONFIRMED"),
        }
    assert len(stack.dead_letters()) == len(bad)
    assert stored_at and not [
        call for call in provider.calls if call.at > stored_at.get(harness.request_hash(call), float("inf"))
    ]
