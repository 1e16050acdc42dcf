"""Settings of the interpreter and the scheduler for a process with hundreds of threads and one interpreter lock."""

import gc
import os
import resource
import sys
from contextlib import suppress

CORE_VARIABLE = "JOBDRI_CORE"


def for_many_threads() -> None:
    """To be called before any thread starts, since threads inherit the scheduling."""
    # Every thread that waits for the lock wakes at this interval to ask for it. Ours give it up at each call anyway.
    sys.setswitchinterval(0.1)
    gc.set_threshold(50_000, 20, 100)
    with suppress(OSError, AttributeError):  # Linux only
        # A woken thread would preempt the one that holds the lock, only to wait for it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        if CORE_VARIABLE in os.environ:
            os.sched_setaffinity(0, {int(os.environ[CORE_VARIABLE])})
    with suppress(ValueError):  # each model call in flight holds a socket
        hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 65_536), hard_limit))


def cores(workers: int) -> list[dict[str, str]]:
    """Each worker's variables. With exactly a core per worker, each keeps to its own, and its threads with it.

    Handing the lock to a thread on another core costs far more than on the same one. With more cores than workers
    the machine has other tenants to fit in, and that is left to the scheduler.
    """
    available = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if len(available) != workers:
        return [{}] * workers
    return [{CORE_VARIABLE: str(available[(os.getpid() + number) % workers])} for number in range(workers)]
