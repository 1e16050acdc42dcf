"""The other ways in: the shell and the HTTP API."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import requests
import sqlalchemy as sa

from benchmarks.bench import LETTERS, at_rate, letter, percentile, posting
from jobdri_tasks.db.database import Database
from jobdri_tasks.runs import store
from jobdri_tasks.runs.run import Status

STORED_RUNS = 100_000


def commands(bench):
    """Start-up, and each command with 100,000 stored runs and a model that takes no time."""
    stack = bench.stack
    yield {"command": "up, until healthy", "seconds": round(bench.start(), 2)}
    run_id = _store_many_like_the_last(stack)
    lines = ["--help", "analyze --help", "runs list", f"runs show {run_id}", "dlq list", "keys list", "doctor"]
    for size in LETTERS:
        (stack.folder / f"{size}.json").write_text(json.dumps(letter(1, size)["questions"]))
        (stack.folder / f"{size}.txt").write_text(posting(1, size), encoding="utf-8")
        lines += [f"analyze {size}.json --posting {size}.txt", f"ingest {size}.txt"]
    for line in lines:
        seconds = []
        for _ in range(5):
            began = time.monotonic()
            stack.jobdri(*line.split()).check_returncode()
            seconds.append(time.monotonic() - began)
        yield {"command": line.replace(run_id, "ID"), "seconds": round(percentile(seconds, 0.5), 2)}


def http(bench):
    """Accepting and reading 30 runs a second at real model speed, then listing among 100,000."""
    stack, session = bench.stack, requests.Session()
    bench.start()
    stack.provider.take_time()
    key = stack.jobdri("keys", "create", "--company", "benchmark", "--role", "admin").stdout.strip()
    session.headers["Authorization"], session.trust_env = f"Bearer {key}", False

    def timed(method, path, **options):
        began = time.monotonic()
        response = session.request(method, f"{stack.url}/api/v1{path}", timeout=30, **options)
        response.raise_for_status()
        return (time.monotonic() - began) * 1000, response.json()

    def submit_and_read(body):
        accept_ms, accepted = timed("POST", "/ai-runs", data=body, headers=_json_headers())
        return accept_ms, timed("GET", f"/ai-runs/{accepted['aiRunId']}")[0]

    submit_and_read(_request(0, "small"))
    for size, count in (("usual", 600), ("ten_times", 150)):
        bodies = [_request(seed, size) for seed in range(1, count + 1)]
        with ThreadPoolExecutor(8) as pool:
            futures = [pool.submit(submit_and_read, body) for body in at_rate(bodies, 30)]
        for call, times_ms in zip(
            ("accept", "read"), zip(*(done.result() for done in futures), strict=True), strict=True
        ):
            yield {"call": call, "size": size, **_spread(times_ms)}
    bench.workers.pop().stop()
    _store_many_like_the_last(stack)
    bench.start()
    for path in ("/ai-runs", "/ai-runs?status=FAILED"):
        yield {"call": f"GET {path}", **_spread([timed("GET", path)[0] for _ in range(100)])}


def _json_headers():
    return {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}


def _request(seed, size):
    context = letter(seed, size)
    fields = ("companyName", "jobTitle", "task", "requirements", "preferredQualifications")
    questions = [{name: asked[name] for name in ("question", "answer", "charLimit")} for asked in context["questions"]]
    given = {"posting": {name: context[name] for name in fields}, "questions": questions}
    return json.dumps({"type": "ANALYSIS", "input": given}, ensure_ascii=False).encode()


def _spread(times_ms):
    return {f"p{rank}_ms": round(percentile(times_ms, rank / 100), 1) for rank in (50, 99)}


def _store_many_like_the_last(stack):
    """Fills the table with older, finished runs of the newest run's owner, and returns that run's id."""
    db = Database(stack.database_url or f"sqlite:///{stack.folder}/.jobdri/jobdri.db")
    model = store.first(db.execute(store.runs.select().order_by(store.runs.c.created_at.desc()).limit(1)))
    common = vars(model) | {"input": None, "work": {}, "status": Status.SUCCEEDED, "finished_at": time.time()}
    ids = ("id", "task_id", "message_id", "request_id", "trace_id")
    rows = [
        common | {name: uuid.uuid4().hex for name in ids} | {"created_at": model.created_at - age}
        for age in range(1, STORED_RUNS + 1)
    ]
    with db.transaction() as connection:
        connection.execute(store.runs.insert(), rows)
    db.execute(sa.text("ANALYZE"))
    return model.id
