"""Brings the schema up to date. Any number of processes may do so at once."""

import fcntl
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.settings import SettingsError

MIGRATIONS = Path(__file__).with_name("migrations")
# Not Alembic's default name, so that a database can be shared with another application.
VERSION_TABLE = "jobdri_schema_version"
_ADVISORY_LOCK = 0x4A6F62447269


def is_current(db: Database) -> bool:
    """Migration files start with their revision, so this needs no import of Alembic."""
    known = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
    if not sa.inspect(db.engine).has_table(VERSION_TABLE):
        return False
    found = [row[0] for row in db.execute(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))]
    if found and found[0] not in known:
        raise SettingsError("DATABASE_URL: the database was migrated by a newer release than this one")
    return found == known[-1:]


def migrate(db: Database) -> None:
    if is_current(db):
        return
    from alembic import command, config

    with ExitStack() as stack:
        if db.is_sqlite:
            fcntl.flock(stack.enter_context(open(f"{db.file}.lock", "w")), fcntl.LOCK_EX)
            db.execute(sa.text("PRAGMA journal_mode=WAL"))
        connection = stack.enter_context(db.transaction())
        if not db.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(alembic, "head")
