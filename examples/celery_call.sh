#!/bin/sh
# Sends a job from the shell and, with REDIS_URL exported, waits for its end: sh examples/celery_call.sh MESSAGE.json
#
# The file holds the message of a task that Spring has created. docs/publishing.md lists its fields.
set -eu

task=jobdri.job_posting.ingest
if grep -q '"taskType" *: *"ANALYSIS"' "$1"; then
    task=jobdri.analysis.execute
fi
id=$(celery -A jobdri_tasks call "$task" --args "[$(cat "$1")]")

if [ -n "${REDIS_URL:-}" ]; then
    celery -A jobdri_tasks result "$id"
else
    echo "Sent as $id. Without REDIS_URL no result is kept; follow the job with: jobdri runs show TASK_ID" >&2
fi
