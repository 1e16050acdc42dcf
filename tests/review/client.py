"""A company's client of the HTTP API."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import requests

from jobdri_tasks.review import keys
from tests.support import samples
from tests.support.processes import wait_until

POSTING_FIELDS = ("companyName", "jobTitle", "task", "requirements", "preferredQualifications")
REVISED = "정산 배치의 병목을 찾아 처리 시간을 40분에서 12분으로 줄였습니다."


def analysis(seed=0, questions=1, **first_question):
    letter = samples.letter(seed, questions, chars=300)
    letter["questions"][0] |= first_question
    posting = {name: letter[name] for name in POSTING_FIELDS}
    return {"type": "ANALYSIS", "input": {"posting": posting, "questions": letter["questions"]}}


def ingest(seed=0):
    return {"type": "JOB_POSTING_INGEST", "input": {"rawText": samples.posting(seed).text}}


def at_once(count, call):
    """The results of `call(index)` on that many threads, released together."""
    barrier = Barrier(count)

    def released(index):
        barrier.wait()
        return call(index)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(released, range(count)))


def refusal(response):
    problem = response.json()
    assert response.headers["Content-Type"] == "application/problem+json"
    assert (problem["status"], problem["requestId"]) == (response.status_code, response.headers["X-Request-Id"])
    return response.status_code, problem["code"]


class Client:
    """`work` is called while the client waits, for a server whose runs do not move by themselves."""

    def __init__(self, url, db, role="admin", company=None, work=lambda: None):
        self.url, self.db, self.work, self.company = url, db, work, company or f"취업지원센터 {uuid.uuid4()}"
        self.key_id, self.key = keys.create(db, self.company, keys.Role(role), "test")

    def colleague(self, role):
        return Client(self.url, self.db, role, self.company, self.work)

    def send(self, method, path, body=None, *, key=..., headers=None, **options):
        """A fresh Idempotency-Key unless one is given; None for none."""
        own = {"Authorization": f"Bearer {self.key}", "Idempotency-Key": str(uuid.uuid4()) if key is ... else key}
        return requests.request(
            method, f"{self.url}/api/v1{path}", json=body, headers=own | (headers or {}), timeout=30, **options
        )

    def post(self, path, body=None, **options):
        return self.send("POST", path, body, **options)

    def ok(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.ok, response.text
        return response.json()

    def get(self, path, **params):
        return self.ok("GET", path, params=params)

    def items(self, path, **params):
        return self.get(path, limit=200, **params)["items"]

    def submit(self, body=None, **options):
        return self.ok("POST", "/ai-runs", body or analysis(), **options)["aiRunId"]

    def finished(self, run_id, timeout=60):
        def run():
            self.work()
            found = self.get(f"/ai-runs/{run_id}")
            return found["finishedAt"] and found

        return wait_until(run, timeout, "the run to finish", interval=0.05)

    def run(self, body=None):
        return self.finished(self.submit(body))

    def decide(self, run, *actions, **options):
        decisions = [
            {"candidateId": candidate["candidateId"], "action": action}
            for candidate, action in zip(run["candidates"], actions, strict=False)
        ]
        body = {"expectedVersion": run["version"], "decisions": decisions}
        return self.post(f"/ai-runs/{run['aiRunId']}/candidate-decisions", body, **options)

    def task(self, body=None, *commands):
        """The path of a new task, after these commands."""
        path = f"/tasks/{self.decide(self.run(body), 'ACCEPT').json()['taskIds'][0]}"
        for command in commands:
            self.ok("POST", f"{path}/{command}", {"answer": REVISED} if command == "evidence" else None)
        return path

    def link(self, path, **body):
        return self.ok("POST", f"{path}/worker-link", body)["url"]

    def event_types(self, aggregate_id):
        return [event["eventType"] for event in reversed(self.items("/events", aggregateId=aggregate_id))]
