from hypothesis import given
from hypothesis import strategies as st

from jobdri_tasks.failures import Code, Failure, Retry
from jobdri_tasks.runs import retry
from jobdri_tasks.runs.run import Kind, Run, Source


def delay_s(code, retries=0, attempted=True, run_left_s=100, outage_left_s=100, retry_after_s=0):
    run = Run(
        id="r", kind=Kind.ANALYSIS, source=Source.SPRING, owner="user:1", max_retries=3, input=None, retry_count=retries
    )
    failure = Failure(code, retry_after_s=retry_after_s)
    return retry.delay_s(failure, run, attempted=attempted, run_left_s=run_left_s, outage_left_s=outage_left_s)


@given(st.sampled_from(Code), st.integers(0, 3), st.booleans(), st.floats(0.01, 100), st.floats(0, 10_000))
def test_within_the_outage_limit_only_a_jobs_own_trouble_ends_it(code, retries, attempted, left_s, retry_after_s):
    found = delay_s(code, retries, attempted, left_s, left_s, retry_after_s)
    is_own = attempted and (code.retry is Retry.NEVER or (code.retry is Retry.COUNTED and retries == 3))
    assert (found is None) == is_own
    assert found is None or found <= max(left_s, 4)


@given(st.sampled_from([code for code in Code if code.retry is Retry.OUTAGE]), st.integers(0, 3), st.booleans())
def test_a_lasting_outage_ends_the_run(code, retries, attempted):
    assert delay_s(code, retries, attempted, run_left_s=0, outage_left_s=0) is None


def test_while_other_calls_work_a_run_ends_only_on_failures_of_its_own():
    limited = Code.AI_RUNTIME_TEMPORARY_RATE_LIMIT
    assert delay_s(limited, retries=3, attempted=False, run_left_s=-500, retry_after_s=7) == 7
    assert delay_s(limited, retries=2, run_left_s=-500) is not None
    assert delay_s(limited, retries=3, run_left_s=-500) is None


@given(st.integers(0, 10**6))
def test_backoff_doubles_up_to_its_cap_with_jitter(failures):
    full = min(0.5 * 2 ** min(max(failures - 1, 0), 10), 10)
    assert 0.8 * full <= retry.backoff_s(failures, 0.5, 10) <= full


def test_every_failure_has_a_reason_that_spring_takes_and_a_short_korean_message():
    for code in Code:
        assert code.reason in {"RATE_LIMIT", "QUEUE_TIMEOUT", "OPENAI_TIMEOUT", "VALIDATION_ERROR", "INTERNAL_ERROR"}
        assert len(code.message) < 100 and code.message.endswith(("요.", "다."))
