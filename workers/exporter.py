"""Reads the worker's settings, then becomes the Celery exporter under the Python that the first argument names."""

import os
import sys

from jobdri_tasks.celery import settings, topology
from jobdri_tasks.settings import SettingsError

python, *options = sys.argv[1:]
if not os.access(python, os.X_OK):
    SettingsError("the Celery exporter is not installed: run `make exporter`").exit()

# Of the worker's secrets it gets only the broker's, and not on its command line, which every user can read.
environment = {
    "CE_BROKER_URL": settings.broker_url,
    "CE_HOST": "127.0.0.1",
    "CE_QUEUES": ",".join([*topology.consumed, *topology.dead_letters.values()]),
    "CE_BUCKETS": "0.05,0.25,1,3,5,10,30,60,120,300",
    "CE_RETRY_INTERVAL": "5",  # seconds; by default it exits when the broker is away
    "LOGURU_DIAGNOSE": "no",  # tracebacks would print variables, and so the password
}
kept = ("CE_", "TZ", "LD_LIBRARY_PATH")
environment |= {name: value for name, value in os.environ.items() if name.startswith(kept) and value.strip()}
# The package has no command of its own. `-I` keeps a folder named `src` in the working folder from hiding it.
start = "from src.cli import cli; cli(auto_envvar_prefix='CE', prog_name='exporter')"
os.execve(python, [python, "-I", "-u", "-c", start, *options], environment)
