"""Everything around one worker, isolated from every other stack. It needs no pytest.

with Servers() as servers, Stack(servers) as stack:
    worker = stack.up(OPENAI_TIMEOUT_SECONDS=2)
    task = stack.spring.analysis(samples.letter(seed=1))
    stack.publish(task)
    stack.wait_for(task)
    assert task.status == "SUCCEEDED" and worker.events("worker.task.completed")
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support import provider, spring
from tests.support.broker import ANALYSIS_QUEUE, POSTING_QUEUE, Broker
from tests.support.processes import (
    LOOPBACK,
    clean_environment,
    free_port,
    kill,
    release_port,
    spawn,
    temp_folder,
    wait_until,
)

SCRIPTS = Path(sys.executable).parent
SPRING_QUEUES = (ANALYSIS_QUEUE, POSTING_QUEUE)


def environment_with(*layers):
    """A clean environment with this Python's commands first on PATH. A value of None removes a variable."""
    merged = clean_environment()
    merged["PATH"] = f"{SCRIPTS}{os.pathsep}{merged['PATH']}"
    for layer in layers:
        merged |= layer
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(*command, folder, environment, stdin="", timeout=60):
    """Runs a command to its end, and returns a CompletedProcess with text output."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with spawn(command, cwd=folder, env=environment, encoding="utf-8", **pipes) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        finally:
            kill(process)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


class Process:
    """A running command, with both of its output streams in one file."""

    def __init__(self, command, folder, environment, log):
        self.command, self.folder, self.environment, self.log = command, folder, environment, log
        self.url = f"http://{LOOPBACK}:{environment.get('PORT')}"
        with log.open("wb") as output:
            self._popen = spawn(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        self.pid = self._popen.pid

    @property
    def running(self):
        return self._popen.poll() is None

    def signal(self, number):
        """Signals the first process alone, as a container runtime does."""
        self._popen.send_signal(number)

    def wait(self, timeout=60):
        """Waits for the first process, and returns its exit code."""
        return self._popen.wait(timeout)

    def stop(self, timeout=60):
        self.signal(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self):
        """SIGKILL for it and all that it started."""
        kill(self._popen)

    def output(self):
        return self.log.read_text(errors="replace")

    def events(self, name=None, **fields):
        """The JSON log lines so far, or those with this `event` and these fields."""
        wanted = fields | ({"event": name} if name else {})
        lines = []
        for line in self.output().split("\n"):
            if line.startswith("{"):
                with suppress(ValueError):
                    lines.append(json.loads(line))
        return [line for line in lines if all(line.get(key) == value for key, value in wanted.items())]


class Stack:
    """`embedded` leaves out PostgreSQL and Redis, so that the worker uses SQLite in its working folder."""

    wait_until = staticmethod(wait_until)

    def __init__(self, servers, embedded=False):
        self.processes = []
        self._cleanup = ExitStack()
        try:
            self._build(servers, embedded)
        except BaseException:
            self.close()
            raise

    def _build(self, servers, embedded):
        later = self._cleanup.callback
        self._root = temp_folder("stack")
        later(shutil.rmtree, self._root, ignore_errors=True)
        self.folder = self.new_folder()
        self.rabbitmq = servers.rabbitmq()
        self.broker = Broker(self.rabbitmq, self.rabbitmq.new_vhost())
        later(self.rabbitmq.drop_vhost, self.broker.vhost)
        self.broker.declare()
        self.dead_letters, self.depth = self.broker.dead_letters, self.broker.depth
        self.publish_raw = self.broker.publish_raw
        self.spring = self._cleanup.enter_context(spring.Spring())
        self.provider = self._cleanup.enter_context(provider.Provider())
        self.port = self.new_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.environment = {
            "RABBITMQ_HOST": LOOPBACK,
            "RABBITMQ_PORT": str(self.rabbitmq.port),
            "RABBITMQ_USERNAME": self.rabbitmq.username,
            "RABBITMQ_PASSWORD": self.rabbitmq.password,
            "RABBITMQ_VHOST": self.broker.vhost,
            "SPRING_API_BASE_URL": self.spring.url,
            "APP_WORKER_INTERNAL_API_KEY": spring.API_KEY,
            "OPENAI_BASE_URL": self.provider.url,
            "OPENAI_API_KEY": provider.API_KEY,
            "HOST": LOOPBACK,
            "PORT": str(self.port),
        }
        self.postgresql = self.redis = self.database_url = self.redis_url = None
        if not embedded:
            self.postgresql, self.redis = servers.postgresql(), servers.redis()
            database = self.postgresql.new_database()
            later(self.postgresql.drop_database, database)
            self.database_url = self.postgresql.url(database)
            self.redis_url = self.redis.url(self.redis.new_database())
            self.environment |= {"DATABASE_URL": self.database_url, "REDIS_URL": self.redis_url}

    def new_folder(self):
        """An empty working folder, such as a replaced container has."""
        folder = self._root / f"folder{len(list(self._root.iterdir()))}"
        folder.mkdir()
        return folder

    def new_port(self):
        port = free_port()
        self._cleanup.callback(release_port, port)
        return port

    def start(self, *command, folder=None, **environment):
        """Starts any command, in `self.folder` unless told otherwise, and returns at once."""
        log = self._root / f"process{len(self.processes)}.log"
        process = Process(command, folder or self.folder, environment_with(self.environment, environment), log)
        self.processes.append(process)
        return process

    def up(self, *command, queues=SPRING_QUEUES, folder=None, timeout=60, **environment):
        """Starts `jobdri up`, or `command`, and waits until each of `queues` has one more consumer.

        A process that starts while another holds the stack's port gets its own: see its `url`.
        """
        if any(process.running and process.url == self.url for process in self.processes):
            environment.setdefault("PORT", self.new_port())
        alone = not any(process.running for process in self.processes)
        if alone:  # the broker takes a moment to notice that a killed worker is gone
            wait_until(lambda: not any(map(self.broker.consumers, queues)), what="old consumers to go")
        before = {queue: self.broker.consumers(queue) for queue in queues}
        process = self.start(*(command or ("jobdri", "up")), folder=folder, **environment)

        def consuming():
            assert process.running, f"{process.command} exited with {process.wait()}:\n{process.output()[-4000:]}"
            return all(self.broker.consumers(queue) > count for queue, count in before.items())

        wait_until(consuming, timeout, f"a consumer on {' and '.join(queues)}", interval=0.1)
        return process

    def run(self, *command, folder=None, stdin="", timeout=60, **environment):
        """Runs any command to its end with the worker's environment."""
        merged = environment_with(self.environment, environment)
        return run(*command, folder=folder or self.folder, environment=merged, stdin=stdin, timeout=timeout)

    def jobdri(self, *arguments, **options):
        return self.run("jobdri", *arguments, **options)

    def publish(self, *tasks, **options):
        """Publishes the messages of Spring's tasks, or bare message bodies; `celery=True` for protocol 2."""
        self.broker.publish(*(getattr(task, "message", task) for task in tasks), **options)

    def wait_for(self, *tasks, timeout=30):
        """Waits until these tasks, or all of Spring's, have ended there."""
        tasks = tasks or list(self.spring.tasks.values())
        try:
            wait_until(lambda: not any(task.live for task in tasks), timeout)
        except AssertionError:
            live = [f"{task.type} {task.id} {task.status}" for task in tasks if task.live]
            raise AssertionError(f"{len(live)} of {len(tasks)} tasks live after {timeout} s: {live[:5]}") from None

    def close(self):
        with self._cleanup:
            for process in self.processes:
                process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
