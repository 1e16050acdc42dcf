import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobdri_tasks.settings import Settings
from jobdri_tasks.spring.messages import Origin, Unusable

JOB = {"taskId": "t-1", "taskType": "ANALYSIS", "userId": 7, "mockApplyId": 9, "messageId": "m-1"}
CELERY = {"task": "jobdri.analysis.execute", "id": "1"}


def origin(body, headers=None):
    return Origin.received(json.dumps(body).encode(), headers or {})


@pytest.mark.parametrize(
    "at", [1790000000.5, "2026-09-21T14:13:20.5Z", "2026-09-21T23:13:20.5+09:00", "2026-09-21T14:13:20.5"]
)
def test_the_submission_time_is_read_in_each_form(at):
    assert origin(JOB | {"submittedAt": at}).message.submitted_at.timestamp() == 1790000000.5


def test_both_formats_and_every_copy_of_a_task_give_one_run():
    copies = [origin(JOB), origin([[JOB], {}, {"chain": None}], CELERY), origin(JOB | {"messageId": "m-2", "new": 1})]
    assert len({copy.message.run_id for copy in copies}) == 1
    assert origin(JOB | {"taskId": "t-2"}).message.run_id != copies[0].message.run_id


@pytest.mark.parametrize(("given_limit", "limit"), [(None, 5), (0, 5), (2, 2)])
def test_the_setting_is_the_retry_limit_of_a_message_without_one(given_limit, limit):
    run = origin(JOB | {"maxRetryCount": given_limit}).new_run(Settings(app_worker_analysis_max_retry_count=5))
    assert run.max_retries == limit


def test_ids_that_are_unsafe_in_a_header_are_dropped():
    assert origin(JOB | {"requestId": "a\r\nX-Internal-Api-Key: b"}).message.request_id is None


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (JOB | {"taskId": "../../비밀"}, {}, "taskId"),
        (JOB | {"taskId": ".."}, {}, "taskId"),
        (JOB | {"taskId": "t-1\n"}, {}, "taskId"),
        (JOB | {"userId": "비밀"}, {}, "userId"),
        (JOB | {"userId": 2**63}, {}, "userId"),
        (JOB | {"mockApplyId": None}, {}, "mockApplyId"),
        (JOB | {"taskType": "비밀"}, {}, "taskType"),
        (JOB | {"rawText": "비밀" * 100_000}, {}, "bytes"),
        ([[JOB], {}, {"callbacks": [{"task": "비밀"}]}], CELERY, "callback"),
        ([[JOB, JOB], {}, {}], CELERY, "one positional argument"),
        ([[JOB], {}, {}], CELERY | {"task": "jobdri.job_posting.ingest"}, "jobdri.analysis.execute"),
    ],
)
def test_an_unusable_message_is_explained_without_being_quoted(body, headers, cause):
    with pytest.raises(Unusable, match=cause) as raised:
        _ = origin(body, headers).message
    assert "비밀" not in str(raised.value)


@given(st.binary(), st.dictionaries(st.text(max_size=8), st.text(max_size=20) | st.integers()), st.none() | st.text())
def test_packing_keeps_every_byte(body, headers, reply_to):
    kept = Origin.unpack(Origin(body, headers, reply_to).pack())
    assert (kept.body, kept.headers, kept.reply_to) == (body, headers, reply_to)
