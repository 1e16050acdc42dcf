"""Puts the engine together from the settings. The tasks get theirs from here."""

from collections.abc import Collection
from contextvars import ContextVar

from jobdri_tasks.broker.dead_letters import DeadLetters
from jobdri_tasks.celery import settings, topology
from jobdri_tasks.db.database import Database
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.postings.values import Category
from jobdri_tasks.review.entrance import ReviewEntrance
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.run import Source
from jobdri_tasks.settings import Settings, SettingsError
from jobdri_tasks.spring.client import Spring
from jobdri_tasks.spring.entrance import SpringEntrance

# Set while the shell runs the tasks in its own process, on an engine of its own.
local_engine: ContextVar[Engine | None] = ContextVar("local_engine", default=None)
_worker_engine: Engine | None = None


def categories(settings: Settings) -> list[Category]:
    try:
        return load_categories(settings.categories_file)
    except (OSError, ValueError) as error:
        raise SettingsError(f"CATEGORIES_FILE: {error}") from None


def start(queues: Collection[str]) -> Engine:
    """Builds the engine of a worker process that serves these queues."""
    spring_queues = set(topology.queues) - {topology.api}
    share = len(spring_queues & set(queues)) / len(spring_queues)
    spring = Spring(settings, slots=max(int(settings.spring_max_in_flight * share), 1))
    entrances = {
        Source.SPRING: SpringEntrance(settings, spring, DeadLetters(settings)),
        Source.HTTP: ReviewEntrance(categories(settings)),
    }
    global _worker_engine  # noqa: PLW0603
    _worker_engine = Engine(settings, Database.of(settings), entrances)
    return _worker_engine


def engine() -> Engine:
    if (found := local_engine.get() or _worker_engine) is None:
        raise RuntimeError("a job runs in a worker: send it with `delay` or `apply_async`")
    return found
