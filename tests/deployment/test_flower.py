"""Flower is on loopback or behind a login, even without our launcher and settings file."""

import socket

import psutil
import pytest
import requests

from tests.deployment.checkout import ROOT

BARE = ("celery", "-A", "jobdri_tasks", "flower")


@pytest.fixture
def port(embedded_stack):
    """Taken on a second loopback address, so that even an unguarded Flower could not listen on every interface."""
    port = embedded_stack.new_port()
    with socket.create_server(("127.0.0.2", port)):
        yield port


def listening(stack, process):
    def addresses():
        assert process.running, process.output()
        return {c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"}

    return stack.wait_until(addresses, interval=0.1)


def test_flower_started_by_celery_alone_listens_on_loopback_only(embedded_stack, port):
    flower = embedded_stack.start(*BARE, FLOWER_PORT=port, FLOWER_BASIC_AUTH="")

    assert listening(embedded_stack, flower) == {"127.0.0.1"}
    assert requests.get(f"http://127.0.0.1:{port}/tasks", timeout=30).status_code == 200


@pytest.mark.parametrize(
    ("command", "settings", "advice"),
    [
        ((*BARE, "--address=0.0.0.0"), {}, "only with a login"),
        ((ROOT / "workers/flower",), {"FLOWER_ADDRESS": "0.0.0.0", "FLOWER_BASIC_AUTH": ""}, "only with a login"),
        (BARE, {"FLOWER_ADDRESS": "0.0.0.0", "FLOWER_BASIC_AUTH": "operator:"}, "must be user:password"),
    ],
    ids=["no login", "empty login", "empty password"],
)
def test_flower_refuses_to_listen_beyond_loopback_without_a_login(embedded_stack, port, command, settings, advice):
    refused = embedded_stack.run(*command, FLOWER_PORT=port, timeout=30, **settings)

    assert refused.returncode == 78
    assert advice in refused.stderr
