"""The two ways to run a server: as a local program, or in a container. Both keep its port and data over a restart."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from tests.support.processes import LOOPBACK, at_death, clean_environment, kill, spawn, temp_folder

TOOLS = Path(__file__).parents[2] / ".tools"


def find_program(name):
    """A program from `.tools/`, else from Debian's own folders, else from PATH."""
    # Debian's RabbitMQ commands on PATH switch to the system's node and user, and its PostgreSQL is not on PATH.
    debian = ["/usr/lib/rabbitmq/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    folders = [TOOLS / "bin", *sorted(TOOLS.glob("*/bin")), *debian, *os.get_exec_path()]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return Path(found)
    raise FileNotFoundError(f"{name} is not installed: run `make servers`, or put it on PATH or in .tools/bin")


@cache
def docker_client():
    """A client of the Docker engine, or None where none answers or JOBDRI_TEST_SERVERS is `local`."""
    if os.environ.get("JOBDRI_TEST_SERVERS") == "local":
        return None
    if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
        return None
    import docker

    try:
        client = docker.from_env()
        client.ping()
    except (docker.errors.DockerException, OSError):
        return None
    return client


class Program:
    """A server run by `command`, which the owner sets once it has prepared `folder`."""

    def __init__(self, name, *, user=None, stop_signal=signal.SIGTERM, last_signal=signal.SIGKILL):
        self.folder = temp_folder(name)
        self.command = []
        self.environment = clean_environment() | {"HOME": str(self.folder)}
        self._identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}
        self._stop_signal, self._last_signal = stop_signal, last_signal
        self._process = None
        if user:
            os.chown(self.folder, user.pw_uid, user.pw_gid)

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def start(self):
        with (self.folder / "output.log").open("ab") as log:
            self._process = self._spawn(self.command, log)

    def stop(self):
        if self.running:
            self._process.send_signal(self._stop_signal)
            self._process.wait(60)
        self.kill()

    def kill(self):
        if self._process:
            kill(self._process)

    @contextmanager
    def frozen(self):
        """Its connections stay open, and nothing answers on them."""
        first = psutil.Process(self._process.pid)
        first.suspend()
        family = [first, *first.children(recursive=True)]
        try:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            yield
        finally:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def remove(self):
        if self.running and self._last_signal != signal.SIGKILL:
            self._process.send_signal(self._last_signal)
            self._process.wait(60)
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, *command):
        """Runs one of the server's tools, and returns its output."""
        process = self._spawn(command, subprocess.PIPE)
        try:
            output = process.communicate(timeout=120)[0].decode()
        finally:
            kill(process)
        if process.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{output}")
        return output

    def output(self):
        return (self.folder / "output.log").read_text(errors="replace")

    def _spawn(self, command, output):
        return spawn(
            command,
            last_signal=self._last_signal,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            **self._identity,
        )


class Container:
    """A server in Docker, wrapped in one of pytest-celery's container classes.

    The plugin's fixtures last one test and publish on every interface, on a port that changes with each restart.
    So the container is created here, as the plugin's factory does it, but with a fixed port on loopback.
    """

    def __init__(self, wrapper_class, image, inner_port, port, **options):
        self._raw = docker_client().containers.run(
            image, detach=True, ports={f"{inner_port}/tcp": (LOOPBACK, port)}, **options
        )
        at_death("container", self._raw.id)
        self._wrapper = wrapper_class(self._raw)

    @property
    def running(self):
        self._wrapper.reload()
        return self._wrapper.status == "running"

    def start(self):
        self._raw.start()

    def stop(self):
        self._raw.stop(timeout=60)

    def kill(self):
        if self.running:
            self._wrapper.kill()
            self._raw.wait()

    @contextmanager
    def frozen(self):
        self._raw.pause()
        try:
            yield
        finally:
            self._raw.unpause()

    def remove(self):
        self._raw.remove(force=True, v=True)

    def run(self, *command):
        code, output = self._wrapper.exec_run([str(part) for part in command])
        if code:
            raise RuntimeError(f"{command[0]} failed:\n{output.decode()}")
        return output.decode()

    def output(self):
        return self._wrapper.logs()
