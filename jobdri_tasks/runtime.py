"""Puts the engine together from the settings. The tasks get theirs from here."""

from contextvars import ContextVar
from functools import cache

from jobdri_tasks.broker.dead_letters import DeadLetters
from jobdri_tasks.celery import settings
from jobdri_tasks.db.database import Database
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.postings.values import Category
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.entrance import Entrance
from jobdri_tasks.runs.run import Source
from jobdri_tasks.settings import Settings, SettingsError
from jobdri_tasks.spring.entrance import SpringEntrance

# Set while the shell runs the tasks in its own process, on an engine of its own.
local_engine: ContextVar[Engine | None] = ContextVar("local_engine", default=None)


def categories(settings: Settings) -> list[Category]:
    try:
        return load_categories(settings.categories_file)
    except (OSError, ValueError) as error:
        raise SettingsError(f"CATEGORIES_FILE: {error}") from None


def engine() -> Engine:
    return local_engine.get() or _worker_engine()


@cache
def _worker_engine() -> Engine:
    entrances = {
        Source.SPRING: SpringEntrance(settings, DeadLetters(settings)),
        Source.HTTP: Entrance(categories(settings)),
    }
    return Engine(settings, Database.of(settings), entrances)
