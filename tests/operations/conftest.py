import socket

import pytest

from tests.support.processes import LOOPBACK


@pytest.fixture
def dead_port():
    """A port of ours that refuses connections."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]
