"""The commands that keep running."""

import socket

import click

from jobdri_tasks import settings as configuration


@click.command()
def up() -> None:
    """Run the whole worker in the foreground: the HTTP server on HOST:PORT, and the Celery workers."""
    settings = configuration.load()
    settings.require_keys()
    listen(settings).close()
    from jobdri_tasks.process.supervisor import Supervisor

    Supervisor(settings).run()


@click.command()
def web() -> None:
    """Run only the HTTP server: /health, /live, /metrics and the API."""
    settings = configuration.load()
    listening = listen(settings)
    from jobdri_tasks.web.server import serve

    serve(settings, listening)


@click.command()
@click.argument("names", nargs=-1, metavar="[ROLE|QUEUE]...")
def worker(names: tuple[str, ...]) -> None:
    """Run one Celery worker, for the role `spring` (intake and delivery), the role `model`, or the named queues."""
    from jobdri_tasks.celery import app, topology

    app.Worker(queues=[queue for name in names for queue in topology.roles.get(name, [name])]).start()


def listen(settings: configuration.Settings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        why = str(error.strerror).partition(" (while")[0]
        raise configuration.SettingsError(
            f"HOST and PORT: cannot listen on {settings.host}:{settings.port} ({why})"
        ) from None
