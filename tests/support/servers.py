"""Private, throwaway RabbitMQ, PostgreSQL and Redis on loopback.

They run in Docker where an engine answers, and as local programs otherwise.

    JOBDRI_TEST_SERVERS=local    never use Docker
    JOBDRI_TEST_RABBITMQ=FOLDER  use the RabbitMQ whose `rabbitmq-server` is in FOLDER or FOLDER/bin
"""

import itertools
import json
import os
import pwd
import signal
from contextlib import closing
from pathlib import Path

import amqp
import psycopg2
import redis

from tests.support.hosts import Container, Program, docker_client, find_program
from tests.support.processes import LOOPBACK, free_port, wait_until

START_TIMEOUT_SECONDS = 120
# rabbitmqctl costs most of a second of CPU, so one call makes the virtual hosts of many tests.
VHOSTS_PER_BATCH = 10


class Server:
    """A server that can be stopped or killed, and started again on the same port and data."""

    not_ready = (OSError,)

    def __init__(self):
        self.port = free_port()
        self.host = self._container() if self._in_docker() else self._program()

    def start(self):
        """Starts the server unless it runs, and waits until it answers."""
        if not self.host.running:
            self.host.start()
        wait_until(self._answers, START_TIMEOUT_SECONDS, f"{type(self).__name__} to start", interval=0.05)
        return self

    def stop(self):
        self.host.stop()

    def kill(self):
        self.host.kill()

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.host.remove()

    def _in_docker(self):
        return docker_client() is not None

    def _answers(self):
        if not self.host.running:
            raise RuntimeError(f"{type(self).__name__} exited:\n{self.host.output()[-3000:]}")
        try:
            self.connect().close()
        except self.not_ready:
            return False
        return True


class RabbitMQ(Server):
    username = password = "guest"
    not_ready = (OSError, amqp.AMQPError)

    def __init__(self):
        self._build = os.environ.get("JOBDRI_TEST_RABBITMQ")
        self._ctl, self._epmd = "rabbitmqctl", None
        self._numbers, self._fresh, self._spent = itertools.count(), [], []
        self.alarm = False
        super().__init__()

    def connect(self, vhost="/"):
        connection = amqp.Connection(
            f"{LOOPBACK}:{self.port}", self.username, self.password, virtual_host=vhost, confirm_publish=True
        )
        try:
            connection.connect()
        except BaseException:
            connection.collect()
            raise
        return connection

    def ctl(self, *arguments):
        return self.host.run(self._ctl, "--quiet", *arguments)

    def new_vhost(self):
        if not self._fresh:
            fresh = [f"test{next(self._numbers)}" for _ in range(VHOSTS_PER_BATCH)]
            self.ctl(
                "eval",
                f'By = <<"tests">>, All = <<".*">>, User = <<"{self.username}">>,'
                f"[rabbit_vhost:delete(list_to_binary(V), By) || V <- {json.dumps(self._spent)}],"
                "[begin B = list_to_binary(V), rabbit_vhost:add(B, By),"
                " ok = rabbit_auth_backend_internal:set_permissions(User, B, All, All, All, By)"
                f" end || V <- {json.dumps(fresh)}].",
            )
            self._fresh, self._spent = fresh, []
        return self._fresh.pop()

    def drop_vhost(self, vhost):
        self._spent.append(vhost)

    def queues(self, vhost):
        """Every queue's `messages` (unacknowledged ones included) and `consumers`, by name. Slow: never poll it."""
        columns = ("name", "messages", "messages_unacknowledged", "consumers")
        rows = json.loads(self.ctl("list_queues", "-p", vhost, "--formatter", "json", *columns))
        return {row.pop("name"): row for row in rows}

    def raise_memory_alarm(self):
        """Blocks every publisher, the test's own included, until the alarm is cleared."""
        self.alarm = True
        self.ctl("set_vm_memory_high_watermark", "absolute", "1")

    def clear_memory_alarm(self):
        if self.alarm:
            self.ctl("set_vm_memory_high_watermark", "0.4")
            self.alarm = False

    def close(self):
        super().close()
        if self._epmd:
            self._epmd.remove()

    def _in_docker(self):
        return not self._build and super()._in_docker()

    def _container(self):
        from pytest_celery import RabbitMQContainer as Kind

        return Container(Kind, Kind.image(), 5672, self.port, environment=Kind.initial_env())

    def _program(self):
        server = self._chosen_build() if self._build else find_program("rabbitmq-server")
        self._ctl = server.with_name("rabbitmqctl")
        program = Program("rabbitmq")
        folder = program.folder
        (folder / "plugins").write_text("[].")
        (folder / "env.conf").touch()
        (folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {LOOPBACK}:{self.port}\ndistribution.listener.interface = {LOOPBACK}\n"
        )
        lean = "+sbwt none +sbwtdcpu none +sbwtdio none"  # Erlang's schedulers otherwise spin while idle
        program.command = [server]
        program.environment |= {
            "PATH": f"{server.parent}{os.pathsep}{program.environment['PATH']}",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": f"test{self.port}@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": lean,
            "RABBITMQ_CTL_ERL_ARGS": f"{lean} -kernel inet_dist_use_interface {{127,0,0,1}}",
        }
        # Erlang would otherwise leave a name server behind as a daemon.
        self._epmd = Program("epmd")
        self._epmd.command, self._epmd.environment = ["epmd"], program.environment
        self._epmd.start()
        return program

    def _chosen_build(self):
        for folder in (Path(self._build, "bin"), Path(self._build)):
            if (folder / "rabbitmq-server").exists():
                return folder.absolute() / "rabbitmq-server"
        raise RuntimeError(f"JOBDRI_TEST_RABBITMQ: no rabbitmq-server in {self._build} or its bin folder")


class PostgreSQL(Server):
    """`durable` makes commits wait for the disk, as in production. They survive a kill either way."""

    not_ready = (psycopg2.OperationalError,)

    def __init__(self, durable=False):
        self._options = ["-c", f"fsync={'on' if durable else 'off'}", "-c", "max_connections=300"]
        self._numbers = itertools.count()
        super().__init__()

    def url(self, database):
        return f"postgresql://jobdri:jobdri-test@{LOOPBACK}:{self.port}/{database}"

    def connect(self, database="postgres"):
        connection = psycopg2.connect(self.url(database), connect_timeout=5)
        connection.autocommit = True
        return connection

    def new_database(self):
        name = f"test{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return name

    def drop_database(self, name):
        if self.host.running:
            self.start()._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with closing(self.connect()) as connection:
            connection.cursor().execute(statement)

    def _container(self):
        from pytest_celery import CeleryTestContainer  # the plugin has no PostgreSQL class of its own

        account = {"POSTGRES_USER": "jobdri", "POSTGRES_PASSWORD": "jobdri-test"}
        return Container(
            CeleryTestContainer, "postgres:15", 5432, self.port, environment=account, command=self._options
        )

    def _program(self):
        server = find_program("postgres")
        # PostgreSQL refuses to run as root. SIGINT is its fast shutdown; SIGQUIT ends it at once and frees its memory.
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        program = Program("postgresql", user=user, stop_signal=signal.SIGINT, last_signal=signal.SIGQUIT)
        program.run(
            server.with_name("initdb"), "-D", "data", "-U", "jobdri", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"
        )
        program.command = [server, "-D", "data", "-h", LOOPBACK, "-p", self.port, "-k", "", *self._options]
        return program


class Redis(Server):
    not_ready = (redis.RedisError,)

    def __init__(self):
        self._databases = itertools.cycle(range(16))
        super().__init__()

    def url(self, database):
        return f"redis://{LOOPBACK}:{self.port}/{database}"

    def connect(self, database=0):
        client = redis.Redis(LOOPBACK, self.port, database, retry=None, socket_timeout=5)
        client.ping()
        return client

    def new_database(self):
        database = next(self._databases)
        with self.connect(database) as client:
            client.flushdb()
        return database

    def _container(self):
        from pytest_celery import RedisContainer as Kind

        command = Kind.command("--appendonly", "yes")
        return Container(Kind, Kind.image(), 6379, self.port, environment=Kind.initial_env(), command=command)

    def _program(self):
        program = Program("redis")
        program.command = [find_program("redis-server"), "--bind", LOOPBACK, "--port", self.port]
        program.command += ["--save", "", "--appendonly", "yes", "--appendfsync", "no"]
        return program


class Servers:
    """A session's servers. Each call returns one in working order, whatever the last test did to it."""

    def __init__(self, durable=False):
        self._durable = durable
        self._started = {}

    def rabbitmq(self):
        server = self._get(RabbitMQ)
        server.clear_memory_alarm()
        return server

    def postgresql(self):
        return self._get(PostgreSQL, self._durable)

    def redis(self):
        return self._get(Redis)

    def close(self):
        while self._started:
            self._started.popitem()[1].close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _get(self, kind, *arguments):
        if kind not in self._started:
            self._started[kind] = kind(*arguments)
        return self._started[kind].start()
