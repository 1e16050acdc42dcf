"""Every way in which a run can fail: its code, its retry rule, Spring's reason and what the applicant reads."""

from enum import Enum, unique


class Retry(Enum):
    NEVER = "never"
    COUNTED = "counted"  # the job's own trouble: tried again up to the job's retry limit
    OUTAGE = "outage"  # the provider's trouble: tried again until the outage limit has passed


_BUSY = "요청이 많아 처리하지 못했습니다. 잠시 후 다시 시도해 주세요."
_SLOW = "AI 응답이 지연되어 처리하지 못했습니다. 잠시 후 다시 시도해 주세요."
_OURS = "서비스에 일시적인 문제가 생겨 처리하지 못했습니다. 잠시 후 다시 시도해 주세요."
_REPLY = "AI 응답을 확인하지 못했습니다. 다시 시도해 주세요."
_DECLINED = "AI가 이 내용을 처리하지 못했습니다. 내용을 확인한 뒤 다시 시도해 주세요."
_IMAGE = "이미지를 읽지 못했습니다. PNG, JPEG, WebP 이미지를 다시 올리거나 공고 내용을 붙여 넣어 주세요."
_NO_COMPANY = "공고에서 회사명을 찾지 못했습니다. 회사명이 포함된 내용으로 다시 등록해 주세요."
_NO_POSTING = "채용 공고 내용을 찾지 못했습니다. 직무와 업무 내용이 보이는 공고로 다시 등록해 주세요."
_NO_CATEGORY = "공고에 맞는 직무 분류를 찾지 못했습니다. 공고 내용을 확인한 뒤 다시 등록해 주세요."
_NO_ANSWER = "작성된 답변이 없습니다. 한 문항 이상 답변을 작성해 주세요."
_TOO_LONG = "내용이 너무 길어 처리하지 못했습니다. 분량을 줄여 다시 시도해 주세요."
_WAITED = "대기 시간이 길어져 처리하지 못했습니다. 다시 시도해 주세요."
_REFUSED = "입력 내용을 처리하지 못했습니다. 내용을 확인한 뒤 다시 시도해 주세요."
_NO_CREDIT = "크레딧이 부족합니다. 충전한 뒤 다시 시도해 주세요."
_CANCELLED = "요청이 취소되었습니다."


@unique
class Code(Enum):
    """A row holds the cause for the operator, the retry rule, Spring's `failureReason` and the applicant's message."""

    AI_RUNTIME_TEMPORARY_RATE_LIMIT = "the provider's rate limit was reached", Retry.OUTAGE, "RATE_LIMIT", _BUSY
    AI_RUNTIME_TEMPORARY_TIMEOUT = "the model call passed its deadline", Retry.OUTAGE, "OPENAI_TIMEOUT", _SLOW
    AI_RUNTIME_TEMPORARY_CONNECTION = "the provider could not be reached", Retry.OUTAGE, "OPENAI_TIMEOUT", _SLOW
    AI_RUNTIME_TEMPORARY_SERVER = "the provider answered with a server error", Retry.OUTAGE, "INTERNAL_ERROR", _OURS
    AI_RUNTIME_TEMPORARY_IMAGE = "the provider could not download an image", Retry.COUNTED, "VALIDATION_ERROR", _IMAGE
    AI_RUNTIME_AUTH_KEY = "the provider refused OPENAI_API_KEY", Retry.NEVER, "INTERNAL_ERROR", _OURS
    AI_RUNTIME_AUTH_QUOTA = "the provider account has no credit left", Retry.NEVER, "INTERNAL_ERROR", _OURS
    AI_RUNTIME_UNKNOWN_MODEL = "the provider does not offer the model", Retry.NEVER, "VALIDATION_ERROR", _OURS
    AI_RUNTIME_REQUEST_REFUSED = "the provider refused the request", Retry.NEVER, "VALIDATION_ERROR", _DECLINED
    AI_RESPONSE_PARSE_NOT_JSON = "the reply is not JSON", Retry.NEVER, "VALIDATION_ERROR", _REPLY
    AI_RESPONSE_PARSE_TRUNCATED = "the reply was cut off", Retry.NEVER, "VALIDATION_ERROR", _REPLY
    AI_RESPONSE_PARSE_REFUSAL = "the model declined to answer", Retry.NEVER, "VALIDATION_ERROR", _DECLINED
    AI_RESPONSE_SCHEMA_MISMATCH = "the reply breaks its schema", Retry.NEVER, "VALIDATION_ERROR", _REPLY
    AI_CORE_VALUE_UNGROUNDED = "the reply does not agree with the input", Retry.NEVER, "VALIDATION_ERROR", _REPLY
    INPUT_NO_COMPANY = "the posting names no company", Retry.NEVER, "VALIDATION_ERROR", _NO_COMPANY
    INPUT_NO_POSTING = "the input holds no job posting", Retry.NEVER, "VALIDATION_ERROR", _NO_POSTING
    INPUT_NO_CATEGORY = "there is no category to choose from", Retry.NEVER, "VALIDATION_ERROR", _NO_CATEGORY
    INPUT_NO_ANSWER = "no question is answered", Retry.NEVER, "VALIDATION_ERROR", _NO_ANSWER
    INPUT_BAD_IMAGE = "an image is missing, too large or unreadable", Retry.NEVER, "VALIDATION_ERROR", _IMAGE
    INPUT_TOO_LARGE = "the input is past the size limit", Retry.NEVER, "VALIDATION_ERROR", _TOO_LONG
    SPRING_NO_CREDIT = "the user has no credit left", Retry.NEVER, "VALIDATION_ERROR", _NO_CREDIT
    SPRING_REFUSED = "Spring refused the job's input or result", Retry.NEVER, "VALIDATION_ERROR", _REFUSED
    SPRING_TASK_CLOSED = "Spring had already failed the task", Retry.NEVER, "INTERNAL_ERROR", _WAITED
    SPRING_TASK_UNKNOWN = "Spring does not know the task", Retry.NEVER, "INTERNAL_ERROR", _OURS
    QUEUE_TIMEOUT = "the job waited too long", Retry.NEVER, "QUEUE_TIMEOUT", _WAITED
    CANCELLED = "the run was cancelled", Retry.NEVER, "INTERNAL_ERROR", _CANCELLED
    INTERNAL_ERROR = "the worker met an unexpected error", Retry.COUNTED, "INTERNAL_ERROR", _OURS
    INTERNAL_CUT_SHORT = "a step was cut short again and again", Retry.NEVER, "INTERNAL_ERROR", _OURS

    def __init__(self, cause: str, retry: Retry, reason: str, message: str) -> None:
        self.cause, self.retry, self.reason, self.message = cause, retry, reason, message


class Failure(Exception):
    """A failure with a code. Its text is fixed, so it is safe in logs, Celery events and Flower."""

    def __init__(self, code: Code, *, retry_after_s: float = 0) -> None:
        super().__init__(code)
        self.code, self.retry_after_s = code, retry_after_s

    def __str__(self) -> str:
        return f"{self.code.name}: {self.code.cause}"
