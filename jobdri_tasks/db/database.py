"""Connections to PostgreSQL or SQLite. A connection is held for a statement or a transaction, never across a call."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from jobdri_tasks.db.plan import Plan
from jobdri_tasks.settings import Settings, SettingsError
from jobdri_tasks.wire import encode

metadata = sa.MetaData()
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
Values = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
_PATIENCE_S = 600
# A prepared statement is missing, is already there or is stale: a pooler shares the connection, or the schema changed.
_STATEMENT_MISPLACED = ("26000", "42P05", "0A000")


class Json(sa.TypeDecorator[Any]):
    """JSON as text, which both databases take even when it stands for a NUL or a lone surrogate."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else encode(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


class Database:
    """A statement commits by itself, in one round trip, unless it runs inside `transaction`."""

    def __init__(self, address: str) -> None:
        url = sa.make_url(address)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        options: dict[str, Any]
        # SQLite has one writer and makes the others poll, so a process's threads queue here instead.
        self._turn: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            self.file = Path(url.database or "")
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.touch(0o600)
            options = {"timeout": 30}
        else:
            url = url.set(drivername="postgresql+psycopg2")
            options = {
                "connect_timeout": 5,
                "keepalives_idle": 10,
                "tcp_user_timeout": 15_000,
                "client_encoding": "utf8",
            }
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            pool_size=8,
            max_overflow=0,
            pool_use_lifo=True,  # a server process that was just used has its plans in the processor's cache
            pool_reset_on_return=None,
            hide_parameters=True,
            connect_args=options,
        )
        self._plans: dict[sa.Executable, dict[tuple[str, ...], Plan]] = {}
        self._may_be_lost: set[sa.Executable] = set()
        self._may_prepare = True
        self._driver_error = self.engine.dialect.loaded_dbapi.Error
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        try:
            return cls(settings.database_url or f"sqlite:///{settings.data_dir.absolute() / 'jobdri.db'}")
        except OSError as error:
            name = "DATABASE_URL" if settings.database_url else "DATA_DIR"
            raise SettingsError(f"{name}: the SQLite file cannot be written ({error.strerror})") from None

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that offers `on_conflict_do_nothing`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def hot(self, statement: sa.Executable, *, is_durable: bool = True) -> sa.Executable:
        """Marks a statement that is built once, runs for every job and is safe to repeat, to be run by a `Plan`.

        One that is not durable returns before it is on disk, so a crash of PostgreSQL just then undoes it.
        """
        self._plans.setdefault(statement, {})
        if not is_durable:
            self._may_be_lost.add(statement)
        return statement

    def execute(self, statement: sa.Executable, values: Values = None) -> Sequence[sa.Row[Any]]:
        """Runs one statement, and returns its rows if it has any."""
        if statement in self._plans and isinstance(values, dict) and self._may_prepare:
            plans, names = self._plans[statement], tuple(values)
            if names not in plans:
                plans[names] = Plan(
                    statement, names, self.engine.dialect, is_durable=statement not in self._may_be_lost
                )
            try:
                with self._turn, closing(self.engine.raw_connection()) as raw:
                    return plans[names].run(raw, values)
            except self._driver_error as error:  # below, SQLAlchemy names the error and drops broken connections
                self._may_prepare &= getattr(error, "pgcode", None) not in _STATEMENT_MISPLACED
        with self._turn, self.engine.connect() as connection:
            result = connection.execute(statement, values)
            return result.all() if result.returns_rows else ()

    def insist(self, statement: sa.Executable, values: Values = None) -> Sequence[sa.Row[Any]]:
        """Like `execute`, but waits out an outage. For a repeatable write that holds something paid for."""
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            try:
                return self.execute(statement, values)
            except UNAVAILABLE:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.5)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """On SQLite it holds the write lock from the start, as `with_for_update` does for rows on PostgreSQL."""
        with self._turn, self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(sa.exc.SQLAlchemyError):
                    connection.exec_driver_sql("ROLLBACK")
                raise


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON")
