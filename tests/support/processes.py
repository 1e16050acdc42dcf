"""Ports, folders and child processes that cannot outlive the process that asked for them."""

import contextlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"
# Below the kernel's ephemeral range, so that no outgoing connection takes the port of a stopped server.
PORTS = range(15000, 32000)
_reservations = {}


def wait_until(condition, timeout=30.0, what=None, interval=0.02):
    """Returns the first true value of `condition()`, or raises AssertionError after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = getattr(condition, "__code__", None)
            place = f"{Path(code.co_filename).name}:{code.co_firstlineno}" if code else repr(condition)
            raise AssertionError(f"waited {timeout:g} s for {what or f'the condition at {place}'}")
        time.sleep(interval)
    return value


def free_port():
    """A free TCP port. Holding its UDP twin keeps parallel sessions off it until `release_port`."""
    for port in random.SystemRandom().sample(PORTS, 200):
        twin = socket.socket(type=socket.SOCK_DGRAM)
        try:
            twin.bind((LOOPBACK, port))
            with socket.socket() as probe:
                probe.bind((LOOPBACK, port))
        except OSError:
            twin.close()
        else:
            _reservations[port] = twin
            return port
    raise RuntimeError("no free port on loopback")


def release_port(port):
    if twin := _reservations.pop(port, None):
        twin.close()


def clean_environment():
    """What a program needs to run at all. An allow-list, so that no key, URL or proxy of the developer's gets in."""
    kept = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH")
    return {name: os.environ[name] for name in kept if name in os.environ} | {"LANG": "C.UTF-8"}


def temp_folder(name):
    folder = Path(tempfile.mkdtemp(prefix=f"jobdri-{name}-"))
    at_death("folder", str(folder))
    return folder


def spawn(command, *, last_signal=signal.SIGKILL, **options):
    """Starts a command in its own process group, which gets `last_signal` when this process ends, however it ends."""
    process = subprocess.Popen([str(part) for part in command], start_new_session=True, **options)
    at_death("group", process.pid, last_signal)
    return process


def kill(process):
    """SIGKILL for a spawned process, its group and its descendants, as when a container dies."""
    family = []
    if process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=True)
    if not getattr(process, "group_ended", False):  # afterwards the id may be someone else's
        _signal_group(process.pid, signal.SIGKILL)
        at_death("group", process.pid, None)
        process.group_ended = True
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    wait_until(lambda: not any(map(is_alive, family)), what="killed processes to end", interval=0.005)


def is_alive(process):
    """Whether a psutil process still runs. An orphan stays a zombie where nothing reaps it."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def at_death(kind, name, how=True):
    """Has the reaper clear a group, folder or container once this process is gone. `how=None` withdraws that."""
    os.write(_reaper().stdin.fileno(), json.dumps([kind, name, how]).encode() + b"\n")


@cache
def _reaper():
    # Its input closes when this process ends, even by SIGKILL, and its own session keeps Ctrl-C away from it.
    return subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def _signal_group(group, number):
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _reap():
    orders = {"group": {}, "container": {}, "folder": {}}
    for line in sys.stdin:
        kind, name, how = json.loads(line)
        orders[kind][name] = how
    groups = {group: number for group, number in orders["group"].items() if number}
    for group, number in groups.items():
        _signal_group(group, number)
    if groups:
        time.sleep(0.5)  # lets them stop writing to their folders
    for container in orders["container"]:
        import docker

        with contextlib.suppress(docker.errors.DockerException):
            docker.from_env().containers.get(container).remove(force=True, v=True)
    for folder in orders["folder"]:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _reap()
