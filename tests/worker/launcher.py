"""Runs `jobdri ARGS` with shorter waits, and can halt each job at a boundary of its own.

JOBDRI_TEST_CONSTANTS is a JSON object, such as {"db.leases.LEASE_S": 3}. With JOBDRI_TEST_BOUNDARIES set, each commit,
publish, callback and acknowledgement is logged, and a job whose `requestId` names one halts there for good. Killing the
process once all have halted is, for each job, a kill at its boundary; so one restart covers every boundary.
"""

import json
import os
import re
import subprocess
import sys
import threading
from collections import Counter
from pkgutil import resolve_name

current = threading.local()
halted = set()


def shorten(constants):
    for path, value in constants.items():
        owner_name, _, name = f"jobdri_tasks.{path}".rpartition(".")
        owner = resolve_name(owner_name)
        assert hasattr(owner, name), f"{path} no longer exists"
        setattr(owner, name, value)


def reach(boundary):
    job = current.job
    if job.task_id not in halted:
        is_target = boundary == job.request_id
        if is_target:
            halted.add(job.task_id)
        if is_target or job.request_id == "survey":
            line = {"event": "test.boundary", "taskId": job.task_id, "boundary": boundary}
            os.write(2, f"{json.dumps(line)}\n".encode())
    if job.task_id in halted:
        threading.Event().wait()


def watch(owner, method, effect_of):
    """Puts a boundary on both sides of the method, wherever a task calls it and `effect_of` gives a name."""
    original = getattr(owner, method)

    def watched(self, *args, **kwargs):
        effect = hasattr(current, "job") and effect_of(*args)
        if not effect:
            return original(self, *args, **kwargs)
        current.seen[effect] += 1
        name = f"{current.step}:{effect}:{current.seen[effect]}"
        reach(f"{name}:before")
        try:
            return original(self, *args, **kwargs)
        finally:
            reach(f"{name}:after")

    setattr(owner, method, watched)


def commit_of(statement, *_):
    if statement.is_dml:
        return f"commit-{statement.table.name}"
    insert = re.match(r"INSERT INTO (\w+)", getattr(statement, "text", ""))
    return insert and f"commit-{insert[1]}"


def watch_boundaries():
    from celery.worker.request import Request

    from jobdri_tasks import tasks
    from jobdri_tasks.broker.dead_letters import DeadLetters
    from jobdri_tasks.db.database import Database
    from jobdri_tasks.spring.client import Spring
    from jobdri_tasks.spring.messages import Origin

    advance = tasks.StepTask.advance

    def begin(task, run_id, step):
        current.job = Origin.unpack(task.request.get(tasks.ORIGIN)).message
        current.step, current.seen = step.value, Counter()
        return advance(task, run_id, step)

    tasks.StepTask.advance = begin
    watch(Database, "execute", commit_of)
    watch(Spring, "call", lambda _kind, endpoint, *_: f"call-{endpoint}")
    watch(tasks.StepTask, "apply_async", lambda *_: "publish")
    watch(DeadLetters, "publish", lambda *_: "dead-letter")
    watch(Request, "acknowledge", lambda: "ack")


def launch_children_alike():
    """`jobdri up` starts `python -m jobdri_tasks ...`, which would not come through here."""
    popen = subprocess.Popen.__init__

    def through_launcher(self, command, *args, **kwargs):
        if "jobdri_tasks" in command:
            command = [sys.executable, "-P", __file__, *command[command.index("jobdri_tasks") + 1 :]]
        popen(self, command, *args, **kwargs)

    subprocess.Popen.__init__ = through_launcher


if __name__ == "__main__":
    launch_children_alike()
    shorten(json.loads(os.environ.get("JOBDRI_TEST_CONSTANTS", "{}")))
    if os.environ.get("JOBDRI_TEST_BOUNDARIES"):
        watch_boundaries()
    resolve_name("jobdri_tasks.cli.main:main")()
