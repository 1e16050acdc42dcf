"""The ground that the integration tests stand on keeps data, isolates tests and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.support import samples
from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE
from tests.support.processes import is_alive, spawn, wait_until
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
# Logs each message of Spring's queues, and dead-letters it.
REJECTER = """
import amqp, json, os
env = os.environ
connection = amqp.Connection(f"{env['RABBITMQ_HOST']}:{env['RABBITMQ_PORT']}", virtual_host=env["RABBITMQ_VHOST"])
connection.connect()
channel = connection.channel()
def reject(message):
    print(json.dumps({"event": "seen", "task": (message.headers or {}).get("task")}), flush=True)
    channel.basic_reject(message.delivery_tag, requeue=False)
for queue in ("jobdri.analysis.execute", "jobdri.job-posting.ingest"):
    channel.basic_consume(queue, callback=reject)
while True:
    connection.drain_events()
"""
SESSION = """
import sys
from tests.support.hosts import Program
server = Program("sleeper")
server.command = ["sleep", "600"]
server.start()
print(server.folder, flush=True)
sys.stdin.read()
"""


def test_killed_servers_come_back_with_their_data(stack):
    stack.publish(stack.spring.posting(samples.posting().text))
    database = stack.database_url.rpartition("/")[2]
    with closing(stack.postgresql.connect(database)) as connection:
        connection.cursor().execute("CREATE TABLE kept AS SELECT '자기소개서' AS word")
    stack.redis.connect().set("word", "채용")

    for server in (stack.rabbitmq, stack.postgresql, stack.redis):
        server.kill()
        with pytest.raises(server.not_ready):
            server.connect()
        server.start()

    assert stack.depth(POSTING_QUEUE) == 1
    with closing(stack.postgresql.connect(database)) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT word FROM kept")
        assert cursor.fetchall() == [("자기소개서",)]
    assert stack.redis.connect().get("word").decode() == "채용"


def test_a_stack_sees_nothing_of_another(servers, stack):
    stack.publish(stack.spring.analysis(samples.letter()))
    with Stack(servers) as other:
        assert (stack.depth(ANALYSIS_QUEUE), other.depth(ANALYSIS_QUEUE)) == (1, 0)
        assert other.database_url != stack.database_url
        assert other.redis_url != stack.redis_url


def test_each_format_reaches_a_consumer_and_reading_dead_letters_leaves_them(embedded_stack):
    stack = embedded_stack
    consumer = stack.up("python", "-c", REJECTER)
    task = stack.spring.analysis(samples.letter())
    stack.publish(task)
    stack.publish(task, celery=True)
    stack.publish_raw(POSTING_QUEUE, b"\xff\x00")

    wait_until(lambda: len(stack.dead_letters()) == 3)
    plain, celery, raw = stack.dead_letters()
    assert (plain.json(), celery.json()[0], raw.body) == (task.message, [task.message], b"\xff\x00")
    assert len(consumer.events("seen", task="jobdri.analysis.execute")) == 1
    assert consumer.stop() == -signal.SIGTERM


def test_the_developers_settings_reach_no_process(embedded_stack, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///own.sqlite3")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-own")
    shown = embedded_stack.run("python", "-c", "import json, os; print(json.dumps(dict(os.environ)))", PORT=None)
    seen = json.loads(shown.stdout)
    assert seen["OPENAI_API_KEY"] == embedded_stack.provider.key
    assert not {"DATABASE_URL", "PORT"} & set(seen)


def test_a_killed_session_leaves_no_server_or_folder():
    with spawn([sys.executable, "-c", SESSION], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
        folder = session.stdout.readline().strip()
        family = psutil.Process(session.pid).children(recursive=True)
        assert os.path.exists(folder)
        session.kill()
    wait_until(lambda: not any(map(is_alive, family)))
    assert not os.path.exists(folder)
