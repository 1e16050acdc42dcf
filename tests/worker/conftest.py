import pytest

from tests.worker import harness


@pytest.fixture
def live(module_stack):
    """The stack with a running worker that the test's module shares."""
    with harness.borrowed(module_stack) as stack:
        yield stack
