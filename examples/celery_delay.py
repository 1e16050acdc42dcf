"""Sends a job from Python and waits for its end: python examples/celery_delay.py MESSAGE.json

The file holds the message of a task that Spring has created. docs/publishing.md lists its fields.
"""

import json
import sys
from pathlib import Path

from jobdri_tasks.tasks import JobFailed, execute_analysis, ingest_job_posting

message = json.loads(Path(sys.argv[1]).read_bytes())
task = execute_analysis if message["taskType"] == "ANALYSIS" else ingest_job_posting
try:
    print(json.dumps(task.delay(message).get(timeout=180)))
except JobFailed as failure:
    sys.exit(f"The job failed: {failure}")
