"""The page that an applicant's link opens. The token in its path is the only credential."""

from datetime import datetime, timedelta, timezone
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from jobdri_tasks.observe import metrics
from jobdri_tasks.report.render import characters, environment
from jobdri_tasks.review import links, reading
from jobdri_tasks.review.journal import ActorType
from jobdri_tasks.review.refusals import Refusal
from jobdri_tasks.review.values import MAX_ANSWER_CHARS, Content, is_blank, is_longer
from jobdri_tasks.review.workflow import as_typed
from jobdri_tasks.web.answers import as_refusal
from jobdri_tasks.web.limits import read_body, storable
from jobdri_tasks.web.service import Service

LINK_PREFIX = "/w/"
_KOREA = timezone(timedelta(hours=9))
_MOST_FORM_FIELDS = 10
_ASK_AGAIN = "담당자에게 새 링크를 요청해 주세요."
_LATER = "잠시 후 다시 시도해 주세요."
_NOTICES = {
    400: ("답변을 읽지 못했습니다", "이전 화면으로 돌아가 다시 제출해 주세요."),
    404: ("열 수 없는 링크입니다", f"주소가 잘못되었거나, 검토가 끝났거나, 새 링크로 바뀌었습니다. {_ASK_AGAIN}"),
    410: ("링크가 만료되었습니다", _ASK_AGAIN),
    413: ("답변이 너무 깁니다", "이전 화면으로 돌아가 분량을 줄여 주세요."),
    429: ("요청이 너무 많습니다", _LATER),
}
_TROUBLE = ("일시적인 문제가 생겼습니다", _LATER)

router = APIRouter(include_in_schema=False)


@router.api_route(LINK_PREFIX + "{token}", methods=["GET", "HEAD", "POST"])
async def applicant_page(request: Request, token: str) -> Response:
    answer = None
    try:
        if request.method == "POST":
            answer = _answer_in(await read_body(request))
        return await run_in_threadpool(_serve, request.app.state.service, token, answer, request.state.request_id)
    except Exception as error:
        status = as_refusal(error).status
        metrics.LINKS.add("refused")
        heading, advice = _NOTICES.get(status, _TROUBLE)
        return _render("notice.html", status, heading=heading, advice=advice, answer=answer)


def _answer_in(form: bytes) -> str:
    try:
        fields = parse_qs(form.decode(), errors="strict", max_num_fields=_MOST_FORM_FIELDS)
    except ValueError:
        raise Refusal(400, "MALFORMED_FORM", "The form cannot be read.") from None
    return as_typed(storable(fields.get("answer", [""])[0]))


def _serve(service: Service, token: str, answer: str | None, request_id: str) -> Response:
    with service.migrated().engine.connect() as connection:
        row = links.task_of(connection, token)
        (service.reads if answer is None else service.responses).take(row.id)
        sent = next(iter(reading.latest_evidence(connection, row.id, actor_type=ActorType.APPLICANT)), None)
    task = Content.model_validate(row.content)
    error = None if answer is None else _fault_of(answer, task.char_limit or MAX_ANSWER_CHARS)
    if answer is not None and not error:
        with service.transaction() as connection:
            links.respond(connection, token, answer, request_id)
        metrics.LINKS.add("answered")
        return RedirectResponse(f"{token}#sent", 303)  # relative, so that it holds behind a proxy's prefix
    metrics.LINKS.add("answer_refused" if error else "opened")
    return _render(
        "applicant.html",
        422 if error else 200,
        task=task,
        error=error,
        answer=answer or (sent.answer if sent else task.answer),
        sent=sent,
        sent_at=sent and _in_korea(sent.created_at),
        expires_at=_in_korea(row.link_expires_at),
    )


def _fault_of(answer: str, limit_chars: int) -> str | None:
    if is_blank(answer):
        return "답변을 입력해 주세요."
    if not is_longer(answer, limit_chars):
        return None
    length = len(answer) if is_longer(answer, MAX_ANSWER_CHARS) else characters(answer)
    return f"아직 제출되지 않았습니다. 공백 포함 {length:,}자이니 {length - limit_chars:,}자를 줄여 주세요."


def _in_korea(epoch_s: float) -> str:
    at = datetime.fromtimestamp(epoch_s, _KOREA)
    return f"{at.month}월 {at.day}일 {at:%H:%M}(한국 시간)"


def _render(template: str, status: int, **values: Any) -> Response:
    return HTMLResponse(environment("jobdri_tasks.review").get_template(template).render(values), status)
