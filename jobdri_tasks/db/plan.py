"""A statement compiled once, and run on the driver's own cursor.

For the few statements that every job runs, SQLAlchemy's work on each execution costs more than the driver's, and
PostgreSQL's parsing and planning more than its running them.
"""

import hashlib
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa


class Plan:
    def __init__(self, statement: Any, names: Sequence[str], dialect: Any, *, is_durable: bool) -> None:
        """`names` are those of the values that it will be given."""
        is_postgresql = dialect.name == "postgresql"
        dialect = type(dialect)(paramstyle="numeric_dollar") if is_postgresql else dialect
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        self._sql, self._preparation = compiled.string, ""
        self._constants, self._order = compiled.params, compiled.positiontup
        if is_postgresql:
            name = f"jobdri_{hashlib.sha256(self._sql.encode()).hexdigest()[:16]}"
            self._preparation = f"PREPARE {name} AS {self._sql}"
            self._sql = f"EXECUTE {name}({','.join(['%s'] * len(self._order))})"
            if not is_durable:  # statements that are sent together share a transaction
                self._sql = f"SET LOCAL synchronous_commit = off; {self._sql}"
        binds = ((name, bind.type.bind_processor(dialect)) for bind, name in compiled.bind_names.items())
        self._encoders = [(name, encode) for name, encode in binds if encode]
        columns = getattr(statement, "exported_columns", ())
        self._row: Any = namedtuple("Row", [column.key for column in columns])  # type: ignore[misc]
        self._decoders: list[tuple[int, Any]] = [
            (place, column.type.result_processor(dialect, None))
            for place, column in enumerate(columns)
            if isinstance(column.type, sa.TypeDecorator)
        ]

    def run(self, connection: sa.PoolProxiedConnection, values: Mapping[str, Any]) -> list[Any]:
        cursor, bound = connection.cursor(), {**self._constants, **values}
        if self._preparation and self._preparation not in connection.info:
            cursor.execute(self._preparation)
            connection.info[self._preparation] = True
        for name, encode in self._encoders:
            bound[name] = encode(bound[name])
        cursor.execute(self._sql, [bound[name] for name in self._order])
        rows = [list(row) for row in cursor.fetchall()] if self._row._fields else []
        for row in rows:
            for place, decode in self._decoders:
                row[place] = decode(row[place])
        return [self._row._make(row) for row in rows]
