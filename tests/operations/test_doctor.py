"""`jobdri doctor`."""

from tests.operations.watching import output_of, wait_healthy
from tests.support import provider, spring
from tests.support.broker import POSTING_QUEUE


def examined(stack, status, **environment):
    done = stack.jobdri("doctor", "--json", **environment)
    report = output_of(done, status)
    assert report["ok"] == (status == 0)
    assert not any(secret in done.stdout + done.stderr for secret in (provider.API_KEY, spring.API_KEY, "s3cret"))
    return {check["check"]: (check["status"], check["detail"]) for check in report["checks"]}


def failures(checks):
    return {name: detail for name, (status, detail) in checks.items() if status == "failed"}


def test_a_working_stack_passes_for_a_few_tokens(stack):
    wait_healthy(stack.up())
    checks = examined(stack, 0)
    assert len(checks) == 9 and {status for status, _ in checks.values()} == {"ok"}
    assert sorted(request["model"] for request in stack.provider.requests) == ["gpt-4.1-mini", "gpt-4o-mini"]
    assert all(request["max_output_tokens"] == 16 for request in stack.provider.requests)
    assert [call.endpoint for call in stack.spring.calls] == ["analysis_task_status"]

    stack.provider.fault(body=stack.provider.envelope("{", status="incomplete"))  # the cap is meant to cut a reply off
    plain = stack.jobdri("doctor")
    assert plain.returncode == 0 and [line.split()[0] for line in plain.stdout.splitlines()] == ["ok"] * 9


def test_every_fault_is_named_in_one_go_and_nothing_is_created(embedded_stack):
    stack = embedded_stack
    with stack.broker.channel() as channel:
        channel.queue_delete(POSTING_QUEUE)
        channel.queue_declare(POSTING_QUEUE, durable=True, auto_delete=False)
    queues = stack.broker.queues().keys()
    stack.spring.key = "rotated"
    stack.provider.unknown_models.add("gpt-4o-mini")
    stack.provider.fail(429, "insufficient_quota", when=lambda call: call.body["model"] == "gpt-4.1-mini")

    found = failures(examined(stack, 1, CATEGORIES_FILE="absent.json"))
    assert found.pop("topology") == f"queue {POSTING_QUEUE} differs in x-dead-letter-exchange"
    expected = {
        "settings": "CATEGORIES_FILE",
        "consumers": POSTING_QUEUE,
        "database": "does not exist yet",
        "spring": "APP_WORKER_INTERNAL_API_KEY",
        "analysis model": "AI_RUNTIME_AUTH_QUOTA",
        "posting model": "AI_RUNTIME_UNKNOWN_MODEL",
    }
    assert found.keys() == expected.keys() and all(expected[name] in found[name] for name in found), found
    assert stack.broker.queues().keys() == queues and list(stack.folder.iterdir()) == []


def test_servers_that_are_away_are_each_named(embedded_stack, dead_port):
    away = f"user:s3cret@127.0.0.1:{dead_port}"
    urls = {"DATABASE_URL": f"postgresql://{away}/runs", "REDIS_URL": f"redis://{away}"}
    urls |= dict.fromkeys(["SPRING_API_BASE_URL", "OPENAI_BASE_URL"], f"http://127.0.0.1:{dead_port}")
    found = failures(examined(embedded_stack, 1, RABBITMQ_PORT=dead_port, RABBITMQ_PASSWORD="s3cret", **urls))
    assert len(found) == 8
    assert all("not answering" in detail or "could not be reached" in detail for detail in found.values()), found


def test_bad_or_missing_settings_are_named_and_no_call_is_made_with_them(embedded_stack):
    invalid = examined(embedded_stack, 1, REDIS_URL="s3cret")
    assert list(failures(invalid)) == ["settings"] and "REDIS_URL" in invalid["settings"][1]
    keyless = examined(embedded_stack, 1, OPENAI_API_KEY=None, SPRING_ENABLED="false")
    assert "OPENAI_API_KEY must be set" in keyless["settings"][1]
    assert (keyless["broker"][0], keyless["spring"][0]) == ("ok", "skipped")
    assert embedded_stack.provider.calls == embedded_stack.spring.calls == []
