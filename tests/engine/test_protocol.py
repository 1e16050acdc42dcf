import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobdri_tasks.analysis import replies as analysis_replies
from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Prompt, strict_schema
from jobdri_tasks.llm.protocol import read_answer, read_reply, request_body
from jobdri_tasks.postings import replies as posting_replies
from jobdri_tasks.wire import Wire


class Verdict(Wire):
    confidence: float
    title: str = ""


PROMPT = Prompt("analysis-final", "평가하세요.", '답변 "하나"\ud800', Verdict, 100, 0.2)
REPLIES = [
    value
    for module in (analysis_replies, posting_replies)
    for value in vars(module).values()
    if isinstance(value, type) and issubclass(value, Wire) and value.__module__ == module.__name__
]


def response(*parts, **fields):
    return json.dumps({"output": [{"type": "message", "content": list(parts)}], **fields}).encode()


def error(**fields):
    return json.dumps({"error": {"message": "…", "type": None, "param": None, "code": None} | fields}).encode()


def test_a_request_is_strict_capped_and_not_stored():
    body = json.loads(request_body(PROMPT, "gpt-4.1-mini"))
    assert (body["store"], body["max_output_tokens"], body["temperature"]) == (False, 100, 0.2)
    assert (body["instructions"], body["input"]) == ("평가하세요.", PROMPT.text)
    assert body["text"]["format"]["strict"] and body["text"]["format"]["schema"]["required"] == ["confidence", "title"]


def test_a_reasoning_model_gets_no_temperature_and_room_to_think():
    body = json.loads(request_body(PROMPT, "gpt-5-mini"))
    assert "temperature" not in body and body["max_output_tokens"] > 100


@pytest.mark.parametrize("reply", REPLIES)
def test_every_reply_schema_meets_strict_mode(reply):
    def objects(node):
        if isinstance(node, dict):
            yield from [node] * (node.get("type") == "object")
            node = list(node.values())
        for inner in node if isinstance(node, list) else ():
            yield from objects(inner)

    found = list(objects(strict_schema(reply)))
    assert found
    for node in found:
        assert node["additionalProperties"] is False and node["required"] == list(node["properties"])


def test_only_the_final_answer_is_read_and_usage_is_optional():
    output = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "생각"}]},
        {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "잠시만요"}]},
        {"content": [{"text": "{}"}]},
    ]
    answer = read_answer(200, json.dumps({"output": output}).encode())
    assert (answer.text, answer.failure, answer.input_tokens) == ("{}", None, 0)


@pytest.mark.parametrize(
    ("status", "content", "code"),
    [
        (200, b"<html>", "AI_RESPONSE_PARSE_NOT_JSON"),
        (200, b"[]", "AI_RESPONSE_PARSE_NOT_JSON"),
        (200, response({"type": "refusal", "refusal": "안 됩니다"}), "AI_RESPONSE_PARSE_REFUSAL"),
        (200, response({"text": "{"}, status="incomplete"), "AI_RESPONSE_PARSE_TRUNCATED"),
        (
            200,
            response(status="incomplete", incomplete_details={"reason": "content_filter"}),
            "AI_RESPONSE_PARSE_REFUSAL",
        ),
        (200, error(code="server_error"), "AI_RUNTIME_TEMPORARY_SERVER"),
        (200, error(code="failed_to_download_image"), "AI_RUNTIME_TEMPORARY_IMAGE"),
        (200, error(code="image_too_large"), "INPUT_BAD_IMAGE"),
        (400, error(code="invalid_value", param="url"), "AI_RUNTIME_TEMPORARY_IMAGE"),
        (400, error(code="context_length_exceeded"), "INPUT_TOO_LARGE"),
        (400, error(), "AI_RUNTIME_REQUEST_REFUSED"),
        (401, b"", "AI_RUNTIME_AUTH_KEY"),
        (403, error(code="model_not_found"), "AI_RUNTIME_UNKNOWN_MODEL"),
        (429, error(code="rate_limit_exceeded"), "AI_RUNTIME_TEMPORARY_RATE_LIMIT"),
        (429, error(type="insufficient_quota"), "AI_RUNTIME_AUTH_QUOTA"),
        (429, error(code="project_spend_limit_exceeded"), "AI_RUNTIME_AUTH_QUOTA"),
        (502, b"<html>Bad Gateway</html>", "AI_RUNTIME_TEMPORARY_SERVER"),
        (503, b'{"error": "loading"}', "AI_RUNTIME_TEMPORARY_SERVER"),
    ],
)
def test_each_kind_of_failure_is_recognised(status, content, code):
    assert read_answer(status, content).failure is Code[code]


KEYS = st.sampled_from(["output", "content", "text", "error", "usage", "input_tokens", "status", "type", "code"])
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(st.sampled_from([200, 400, 500]), ANY_JSON)
def test_any_body_gives_a_text_or_a_failure(status, body):
    answer = read_answer(status, json.dumps(body).encode())
    assert isinstance(answer.text, str) and (answer.failure or status == 200)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "AI_RESPONSE_PARSE_NOT_JSON"),
        ('{"confidence": NaN}', "AI_RESPONSE_PARSE_NOT_JSON"),
        ("[" * 100_000, "AI_RESPONSE_PARSE_NOT_JSON"),
        ('{"confidence": "비밀"}', "AI_RESPONSE_SCHEMA_MISMATCH"),
    ],
    ids=["empty", "nan", "nested", "wrong type"],
)
def test_an_unusable_reply_fails_without_being_quoted(text, code):
    with pytest.raises(Failure) as raised:
        read_reply(PROMPT, text)
    assert raised.value.code is Code[code] and raised.value.__suppress_context__
