"""Keeps Flower on loopback or behind a login, however it is started. Its own default is every interface, open."""

import ipaddress
import re
import sys
from typing import Any

from jobdri_tasks.settings import SettingsError

_LOGIN = re.compile(r"[!-9;-~]+:[ -~]+")


def guard(**_: Any) -> None:
    """For Celery's `import_modules` signal, which Flower sends after reading its options and before it listens."""
    click = sys.modules.get("click")
    context = click and click.get_current_context(silent=True)
    if not context or context.command.name != "flower":
        return
    from flower.options import options
    from flower.views.monitor import Metrics
    from prometheus_client import values
    from tornado.web import authenticated

    options.address = options.address or "127.0.0.1"
    options.basic_auth = [login for login in options.basic_auth or () if login.strip()]
    if not all(map(_LOGIN.fullmatch, options.basic_auth)):
        SettingsError("FLOWER_BASIC_AUTH must be user:password, in ASCII and with no comma in either").exit()
    if not (options.basic_auth or options.auth or _is_loopback(options.address)):
        SettingsError("Flower listens beyond loopback only with a login: set FLOWER_BASIC_AUTH=user:password").exit()
    Metrics.get = authenticated(Metrics.get)  # Flower leaves it open even with a login
    values.ValueClass = values.MutexValue  # Flower's metrics stay out of the workers' PROMETHEUS_MULTIPROC_DIR


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
