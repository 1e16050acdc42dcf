"""A fake Spring backend on loopback.

    task = spring.analysis(context)               a PENDING task; publish `task.message`
    task.status, .credit, .sent, .result          what became of it; also task.cancel(), .fail(reason), .reopen()
    spring.stop(); spring.start()                 an outage
    spring.key = "rotated"                        refuses the worker's key
    spring.fault("analysis_complete", status=500, times=2)     or lose_reply, delay, hold, body: see Fault
    spring.timeouts[POSTING, "RUNNING"] = 3       seconds
    spring.calls_to("analysis_failed", task.id)

Endpoints are named as in the worker's metrics. By default it is a build that lacks `requiredSkills` and `deadlineAt`.
"""

import asyncio
import itertools
import re
import time
import uuid
from functools import cache

from pydantic import ValidationError

from tests.support.fake import Answer, Fake
from tests.support.processes import LOOPBACK
from tests.support.samples import CATEGORIES
from tests.support.spring_filters import saved_analysis
from tests.support.spring_tasks import ANALYSIS, POSTING, Refusal, Task, check_column
from tests.support.spring_wire import BODIES

API_KEY = "spring-test-key-4f9a1c"
PATH = re.compile(r"/api/internal/worker/(analysis|job-postings)(?:/tasks/([^/]+))?(.*)")
TASK_ROUTES = {("GET", ""): "task_status", ("GET", "/result"): "task_result"} | {
    ("POST", f"/{name}"): name for name in ("running", "retry", "failed", "result", "complete")
}
OTHER_ROUTES = {
    ("analysis", "/context"): "analysis_context",
    ("job-postings", "/ingest/context"): "job_posting_context",
    ("job-postings", "/classification/candidates"): "job_posting_candidates",
    ("job-postings", "/ingest/finalize"): "job_posting_finalize",
}
UNUSABLE = re.compile(r".?|string\d*|null|n/?a|none|unknown|없음|해당 없음|미정|미지정|미분류( 회사)?", re.IGNORECASE)
NAMES = ("postingName", "companyName", "jobTitle")
TEXTS = ("task", "requirements", "preferredQualifications")


class Spring(Fake):
    endpoints = (
        *(f"{kind}_{name}" for kind in ("analysis", "job_posting") for name in TASK_ROUTES.values()),
        *OTHER_ROUTES.values(),
    )

    def __init__(self):
        self.key = API_KEY
        self.tasks = {}
        self.images = set()  # object keys that exist
        self.categories = list(CATEGORIES)
        self.users_without_credit = set()
        self.accepts_skills = False  # whether `requiredSkills` and `deadlineAt` are known fields
        self.least_section_chars = 0  # some builds demand 5 of `task` and `requirements`
        self.timeouts = {
            (ANALYSIS, "PENDING"): 120,
            (ANALYSIS, "RUNNING"): 600,
            (POSTING, "PENDING"): 30,
            (POSTING, "RUNNING"): 60,
        }
        self.sweep_seconds = 60
        self.finalize_seconds = 0.01  # between reading the task's state and saving, with no lock held
        self.overlapping_finalizes = []  # task ids
        self._ids = itertools.count(1)
        super().__init__()
        self.url = f"http://{LOOPBACK}:{self.port}"
        asyncio.run_coroutine_threadsafe(self._sweep_regularly(), self._loop)

    def analysis(self, context, **message):
        """A new analysis of `context` (see `samples.letter`). Keywords replace fields of its message."""
        return self._submit(ANALYSIS, {"mockApplyId": next(self._ids)} | message, context)

    def posting(self, raw_text=None, images=0, **message):
        """A new posting ingest, with that many uploaded images."""
        user = message.setdefault("userId", next(self._ids))
        keys = [f"job-postings/tmp/{user}/{uuid.uuid4()}.png" for _ in range(images)]
        self.images.update(keys)
        fields = {"rawText": raw_text, "imageObjectKey": keys[0] if keys else None, "imageObjectKeys": keys}
        return self._submit(POSTING, fields | message)

    def sweep(self):
        for task in list(self.tasks.values()):
            task.expire(self.timeouts)

    def identify(self, call):
        if not (match := PATH.fullmatch(call.path)):
            return
        prefix, call.task_id, rest = match.groups()
        if call.task_id and (name := TASK_ROUTES.get((call.method, rest))):
            call.endpoint = f"{'analysis' if prefix == 'analysis' else 'job_posting'}_{name}"
        elif not call.task_id and call.method == "POST":
            call.endpoint = OTHER_ROUTES.get((prefix, rest), "unknown")
            call.task_id = call.body.get("taskId") if isinstance(call.body, dict) else None

    def error_body(self, status):
        return Refusal(status, "요청을 처리하지 못했습니다.").body

    async def answer(self, call):
        given = call.headers.get("X-Request-Id", "")
        headers = {"X-Request-Id": given if re.fullmatch(r"[A-Za-z0-9._:-]{1,64}", given) else str(uuid.uuid4())}
        try:
            result = await self._dispatch(call)
        except Refusal as refusal:
            return Answer(refusal.status, refusal.body, headers)
        body = {"isSuccess": True, "code": "COMMON2000", "message": "성공입니다.", "result": result, "error": None}
        return Answer(200, body, headers)

    def _submit(self, task_type, fields, context=None):
        ids = {name: str(uuid.uuid4()) for name in ("messageId", "taskId", "requestId")}
        common = {"userId": next(self._ids), "retryCount": 0, "maxRetryCount": 3, "submittedAt": time.time()}
        task = Task(ids | {"taskType": task_type} | common | fields, context)
        self.tasks[task.id] = task
        return task

    async def _sweep_regularly(self):
        swept_at = time.monotonic()
        while True:
            await asyncio.sleep(0.1)
            if self._listener and time.monotonic() - swept_at >= self.sweep_seconds:
                swept_at = time.monotonic()
                self.sweep()

    async def _dispatch(self, call):
        if call.headers.get("X-Internal-Api-Key") != self.key:
            raise Refusal(403, "내부 worker 인증에 실패했습니다.")
        if call.endpoint == "unknown":
            raise Refusal(500, f"No static resource {call.path}")
        shared = call.endpoint.removeprefix("analysis_").removeprefix("job_posting_")
        body = self._parse(call, BODIES.get(call.endpoint) or BODIES[shared]) if call.method == "POST" else None
        task = self.tasks.get(call.task_id)
        task_type = ANALYSIS if call.endpoint.startswith("analysis") else POSTING
        if call.task_id and (task is None or task.type != task_type):
            code = "ANALYSIS_4042" if task_type == ANALYSIS else "JOB_POSTING_4042"
            raise Refusal(404, "작업을 찾을 수 없습니다.", code)
        result = (getattr(self, f"_{call.endpoint}", None) or getattr(self, f"_{shared}"))(task, body)
        return await result if asyncio.iscoroutine(result) else result

    def _parse(self, call, kind):
        if not call.headers.get("Content-Type", "").startswith("application/json"):
            raise Refusal(500, "Content-Type is not supported")
        if not self.accepts_skills and re.search(rb'(?<!\\)"(requiredSkills|deadlineAt)"\s*:', call.raw):
            raise Refusal(400, "알 수 없는 필드가 있습니다.")
        try:
            return kind.model_validate(call.body)
        except ValidationError as error:
            # Like Spring's bean validation, this echoes the rejected values.
            raise Refusal(400, [f"{item['loc']}: {item['msg']} ({item['input']})" for item in error.errors()]) from None

    def _task_status(self, task, _):
        if task.type == POSTING:
            task.expire(self.timeouts)
        return task.view()

    def _task_result(self, task, _):
        if task.stored is None:
            raise Refusal(404, "저장된 결과가 없습니다.", "WORKER_RESULT_4041")
        return task.stored

    def _running(self, task, body):
        if task.live:
            check_column(body.workerId, 100)
            task.worker_id, task.retry_count, task.started_at = body.workerId, body.retryCount, time.time()
            if body.submittedAt:
                task.queue_latency_millis = max(0, int(1000 * (task.started_at - body.submittedAt.timestamp())))
            task.error, task.failure_reason, task.status = None, None, "RUNNING"

    def _retry(self, task, body):
        if task.live:
            self._note_failure(task, body)
            task.retry()

    def _failed(self, task, body):
        if task.live:
            self._note_failure(task, body)
            task.fail(body.failureReason, body.errorMessage)

    def _note_failure(self, task, body):
        check_column(body.workerId, 100)
        check_column(body.errorMessage, 2000)
        task.worker_id, task.retry_count = body.workerId, body.retryCount
        task.failure_reason, task.error = body.failureReason, body.errorMessage

    def _check_owner(self, task, body):
        if any(getattr(body, name, None) != task.message.get(name) for name in ("userId", "mockApplyId")):
            raise Refusal(403, "작업 정보가 일치하지 않습니다.")

    def _analysis_context(self, task, body):
        self._check_owner(task, body)
        if task.status == "CANCELLED":
            raise Refusal(400, "취소된 작업입니다.")
        if not task.frozen:
            if body.userId in self.users_without_credit:
                raise Refusal(402, "크레딧이 부족합니다.")
            if not any((question["answer"] or "").strip() for question in task.context["questions"]):
                raise Refusal(400, "분석할 답변이 없습니다.")
            task.frozen, task.credit = True, "RESERVED"
            task.credits_reserved += 1
        return task.context | {"userId": body.userId, "mockApplyId": body.mockApplyId}

    def _analysis_result(self, task, body):
        self._check_owner(task, body)
        task.store("ANALYSIS_COMPLETE", body.model_dump(include={"userId", "mockApplyId", "llmResponse"}))

    def _analysis_complete(self, task, body):
        self._analysis_result(task, body)
        if task.status == "SUCCEEDED":
            task.stored["status"] = "DELIVERED"
            return task.result
        if task.status == "FAILED" and task.failure_reason != "PUBLISH_FAILED":
            raise Refusal(400, "이미 실패한 작업입니다.")
        if not task.frozen:
            raise Refusal(500, "분석 컨텍스트가 없습니다.")
        sent = body.llmResponse
        if not all(score in range(101) for score in (sent.jobFit, sent.impact, sent.completeness)):
            raise Refusal(503, "점수가 올바르지 않습니다.")
        check_column(body.workerId, 100)
        saved = saved_analysis(task.context, sent)
        kept = [item for question in saved["questions"] for item in question["analyses"]]
        check_column(saved["feedback"] + "".join(f"{i['sentence']}{i['reason']}{i['improvement']}" for i in kept))
        ids = {"mockApplyId": body.mockApplyId, "analysisId": next(self._ids), "status": "COMPLETED", "sequence": 1}
        task.succeed(body.model_dump(exclude_unset=True), ids | saved)
        return task.result

    def _job_posting_context(self, _, body):
        keys = body.imageObjectKeys or ([body.imageObjectKey] if body.imageObjectKey else [])
        if not all(key.startswith(f"job-postings/tmp/{body.userId}/") for key in keys):
            raise Refusal(403, "다른 사용자의 이미지입니다.")
        if len(keys) > 2 or len(set(keys)) < len(keys) or not self.images.issuperset(keys):
            raise Refusal(400, "이미지를 사용할 수 없습니다.")
        # A presigned URL differs each time that it is asked for.
        urls = [f"{self.url}/bucket/{key}?X-Amz-Expires=600&X-Amz-Signature={uuid.uuid4().hex}" for key in keys]
        return {"imageUrl": urls[0] if urls else None, "imageUrls": urls}

    def _job_posting_candidates(self, _, body):
        text = " ".join(getattr(body, name) or "" for name in ("jobTitle", *TEXTS)).lower()

        def scored(category):
            grams = _trigrams(category["detailClassificationName"])
            return category | {"score": round(sum(gram in f" {text} " for gram in grams) / len(grams), 3)}

        return sorted(map(scored, self.categories), key=lambda candidate: -candidate["score"])[:5]

    def _job_posting_result(self, task, body):
        self._check_owner(task, body)
        if body.result.taskId != task.id:
            raise Refusal(400, "taskId가 일치하지 않습니다.")
        self._store_finalize(task, body.result)

    def _store_finalize(self, task, body):
        payload = body.model_dump()
        if extracted := payload["extracted"]:
            skills, deadline = extracted.pop("requiredSkills"), extracted.pop("deadlineAt")
            if self.accepts_skills:
                extracted |= {"requiredSkills": skills or [], "deadlineAt": deadline or ""}
        task.store("JOB_POSTING_FINALIZE", payload)
        return payload

    def _already_succeeded(self, task):
        if task.status in ("FAILED", "CANCELLED"):
            raise Refusal(400, "이미 종료된 작업입니다.")
        return task.status == "SUCCEEDED"

    def _job_posting_complete(self, task, body):
        if not self._already_succeeded(task):
            response = body.model_dump(exclude_unset=True)
            task.store("JOB_POSTING_COMPLETE", response)
            task.succeed(response, response)
        return task.result

    async def _job_posting_finalize(self, task, body):
        if self._already_succeeded(task):
            return task.result
        self._check_posting(body)
        payload = self._store_finalize(task, body)
        if task.finalizing:
            self.overlapping_finalizes.append(task.id)
        task.finalizing += 1
        await asyncio.sleep(self.finalize_seconds)
        task.finalizing -= 1
        saved = body.generated.model_dump(exclude={"summary"}) | {
            "jobPostingId": next(self._ids),
            "companyName": body.extracted.companyName,
            "detailClassificationId": body.classification.detailClassificationId,
        }
        task.postings.append(saved)
        steps = {name: payload[name] for name in ("extracted", "candidates", "classification", "generated")}
        response = {"savedToDatabase": True, "message": "채용 공고를 저장했습니다.", **steps, "saved": saved}
        task.succeed(body.model_dump(exclude_unset=True), response)
        return response

    def _check_posting(self, body):
        if body.extracted and not 0 <= body.extracted.confidence <= 1:
            raise Refusal(400, "confidence는 0 이상 1 이하여야 합니다.")
        for part, names in ((body.extracted, NAMES[1:]), (body.generated, NAMES)):
            if bad := [name for name in names if UNUSABLE.fullmatch((getattr(part, name, None) or "").strip())]:
                fields = [{"field": name} for name in bad]
                raise Refusal(400, {"reason": "INVALID_JOB_POSTING_FIELDS", "invalidFields": fields})
            if any(
                len(getattr(part, name, None) or "") < self.least_section_chars for name in ("task", "requirements")
            ):
                raise Refusal(400, {"reason": "INVALID_JOB_POSTING_FIELDS", "invalidFields": [{"field": "task"}]})
        if body.classification is None:
            raise Refusal(500, "classification is null")
        if body.classification.detailClassificationId not in [c["detailClassificationId"] for c in self.categories]:
            raise Refusal(404, "분류를 찾을 수 없습니다.", "CLASSIFICATION_4041")
        for name in (body.extracted.companyName, body.generated.postingName, body.generated.jobTitle):
            check_column(name, 255)
        for name in TEXTS:
            check_column(getattr(body.generated, name))


@cache
def _trigrams(name):
    padded = f" {name.lower()} "
    return [padded[start : start + 3] for start in range(len(padded) - 2)]
