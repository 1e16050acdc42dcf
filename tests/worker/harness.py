"""Starts workers, makes jobs, and states what it means for a job to have ended exactly once."""

import hashlib
import itertools
import json
import re
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from tests.support import samples
from tests.support.spring_tasks import ANALYSIS
from tests.support.stack import Stack

LAUNCHER = Path(__file__).with_name("launcher.py")
SHORT_LEASES = {"db.leases.LEASE_S": 3, "db.leases.RENEW_EVERY_S": 0.5}
QUICK_RETRIES = {"APP_WORKER_API_RETRY_BASE_DELAY_MILLIS": 100, "APP_WORKER_API_RETRY_MAX_DELAY_MILLIS": 500}
STEP_QUEUES = ("jobdri.analysis.steps", "jobdri.job-posting.steps")
NO_COMPANY = "직무: 백엔드 개발자\n\n[주요 업무]\n- 주문 API {}호 설계 및 운영\n\n[자격 요건]\n- Java 실무 활용 경험"
_seeds = itertools.count(1000)
_logs = {}


def start(stack, *arguments, constants=None, **environment):
    """One process that consumes every queue, unless other arguments of `jobdri` are given."""
    command = (sys.executable, "-P", LAUNCHER, *(arguments or ["worker"]))
    environment["TMPDIR"] = stack.folder  # a killed supervisor cannot remove its temporary folder
    return stack.up(*command, JOBDRI_TEST_CONSTANTS=json.dumps(constants or {}), **QUICK_RETRIES | environment)


@contextmanager
def running(servers, embedded=False, **options):
    with Stack(servers, embedded=embedded) as stack:
        start(stack, **options)
        yield stack


@contextmanager
def borrowed(stack):
    """A module's stack for one test, which sees only its own calls and leaves no fault behind."""
    for calls in (stack.spring.calls, stack.provider.calls, stack.provider.answered):
        calls.clear()
    keys = stack.spring.key, stack.provider.key
    yield stack
    stack.spring.key, stack.provider.key = keys
    stack.provider.text = stack.provider.edit = None
    for fake in (stack.spring, stack.provider):
        fake.clear_faults()
        fake.start()
    assert stack.processes[0].running


def analysis(stack, questions=1, **message):
    return stack.spring.analysis(samples.letter(next(_seeds), questions, chars=200), **message)


def posting(stack, **message):
    return stack.spring.posting(samples.posting(next(_seeds)).text, **message)


def doomed(stack, **message):
    """A posting that fails for good after one model call, since it names no company."""
    return stack.spring.posting(NO_COMPANY.format(next(_seeds)), **message)


def jobs(stack, each=1):
    return [make(stack) for _ in range(each) for make in (analysis, posting)]


def events(stack, name, **fields):
    """The log lines of all of the stack's processes. Each line is parsed once, so this is cheap to poll."""
    found = []
    for process in stack.processes:
        offset, lines = _logs.get(process.log, (0, {}))
        with process.log.open("rb") as log:
            log.seek(offset)
            whole = log.read().rpartition(b"\n")
        for line in whole[0].split(b"\n"):
            if line.startswith(b"{") and line.endswith(b"}"):
                event = json.loads(line)
                lines.setdefault(event["event"], []).append(event)
        _logs[process.log] = offset + len(whole[0]) + len(whole[1]), lines
        found += [line for line in lines.get(name, ()) if fields.items() <= line.items()]
    return found


def settle(stack, *tasks, timeout=60):
    """Waits until Spring and the worker have both finished with the tasks, so that nothing more is to come."""

    def unfinished():
        ends = events(stack, "worker.task.completed") + events(stack, "worker.task.failed")
        ended = {(line["taskId"], line["messageId"]) for line in ends}
        return [task for task in tasks if task.live or (task.id, task.message["messageId"]) not in ended]

    try:
        stack.wait_until(lambda: not unfinished(), timeout, interval=0.05)
    except AssertionError:
        left = [(task.type, task.id, task.status, task.message["requestId"]) for task in unfinished()]
        raise AssertionError(f"{len(left)} of {len(tasks)} jobs unfinished after {timeout} s: {left[:5]}") from None


def run(stack, *tasks, **options):
    stack.publish(*tasks, **options)
    settle(stack, *tasks)
    return tasks[0]


def query(stack, sql, folder=None):
    url = stack.database_url or f"sqlite:///{folder or stack.folder}/.jobdri/jobdri.db"
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sa.NullPool)
    with engine.connect() as connection:
        return connection.execute(sa.text(sql)).all()


def wait_until_idle(stack, folder=None):
    """Waits for every run to finish, for tests in which a kill may have cost a log line."""
    stack.wait_for(timeout=90)
    live = "SELECT id FROM runs WHERE finished_at IS NULL"
    stack.wait_until(lambda: not query(stack, live, folder), 60, "every run to finish", interval=0.2)


def dead_letters(stack, task):
    return [letter for letter in stack.dead_letters() if task.id.encode() in letter.body]


def request_hash(call):
    """The key under which the reply to a model call is stored."""
    return hashlib.sha256(call.raw).hexdigest()[:40]


def paid_twice(stack):
    return [raw for raw, count in Counter(call.raw for call in stack.provider.answered).items() if count > 1]


def assert_succeeded_once(stack, *tasks):
    lettered = b"".join(letter.body for letter in stack.dead_letters())
    for task in tasks:
        where = (task.type, task.message["requestId"], task.failure_reason, task.error)
        assert (task.status, task.notifications) == ("SUCCEEDED", ["SUCCEEDED"]), where
        if task.type == ANALYSIS:
            assert (task.credit, task.credits_reserved) == ("CONFIRMED", 1), where
        else:
            assert len(task.postings) == 1, where
        assert task.id not in stack.spring.overlapping_finalizes, where
        assert task.id.encode() not in lettered, where


def assert_failed_once(stack, task, reason, code, letters=None):
    """One `/failed` in words for the applicant, a refund, and one dead letter, which is returned."""
    where = task.message["requestId"]
    assert (task.status, task.failure_reason, task.notifications) == ("FAILED", reason, ["FAILED"]), where
    reports = [call for call in stack.spring.calls_to(task_id=task.id) if call.endpoint.endswith("_failed")]
    assert [call.status for call in reports].count(200) == 1, where
    assert re.fullmatch(r"[가-힣A-Za-z ,.]{10,100}", task.error) and re.search("[가-힣]", task.error)
    assert task.credit in (None, "REFUNDED") and not task.postings, where
    own = [letter for letter in letters or stack.dead_letters() if letter.headers.get("x-task-id") == task.id]
    assert len(own) == 1, where
    assert (own[0].headers["x-failure-reason"], own[0].headers["x-error-code"]) == (reason, code), where
    return own[0]
