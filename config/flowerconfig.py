"""Flower's settings. A variable such as FLOWER_MAX_TASKS wins over the line of that name."""

import os

# Revoking a step does not end its run, and Spring would never hear of it: `jobdri runs cancel` does both.
read_only = True
# A step's one argument is its run's id, so a search for that id lists the chain.
tasks_columns = "name,args,state,received,runtime,retries,exception,worker,uuid"
max_tasks = 20_000
# In seconds. A worker's name holds its process id, so every restart leaves an old name behind.
purge_offline_workers = 600
# In seconds. Flower's own end at 10, which a model call can pass.
task_runtime_metric_buckets = [0.05, 0.25, 1.0, 3.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0]

for _variable in os.environ:
    if _variable.startswith("FLOWER_"):
        globals().pop(_variable.removeprefix("FLOWER_").lower(), None)
