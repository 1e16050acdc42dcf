"""A statement compiled once, and run on the driver's own cursor.

For the few statements that every job runs, SQLAlchemy's work on each execution costs more than the driver's.
"""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa


class Plan:
    def __init__(self, statement: Any, names: Sequence[str], dialect: sa.Dialect) -> None:
        """`names` are those of the values that it will be given."""
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        self._sql, self._constants, self._order = compiled.string, compiled.params, compiled.positiontup
        binds = ((name, bind.type.bind_processor(dialect)) for bind, name in compiled.bind_names.items())
        self._encoders = [(name, encode) for name, encode in binds if encode]
        columns = getattr(statement, "exported_columns", ())
        self._row: Any = namedtuple("Row", [column.key for column in columns])  # type: ignore[misc]
        self._decoders: list[tuple[int, Any]] = [
            (place, column.type.result_processor(dialect, None))
            for place, column in enumerate(columns)
            if isinstance(column.type, sa.TypeDecorator)
        ]

    def run(self, cursor: Any, values: Mapping[str, Any]) -> list[Any]:
        bound = {**self._constants, **values}
        for name, encode in self._encoders:
            bound[name] = encode(bound[name])
        cursor.execute(self._sql, bound if self._order is None else [bound[name] for name in self._order])
        rows = [list(row) for row in cursor.fetchall()] if self._row._fields else []
        for row in rows:
            for place, decode in self._decoders:
                row[place] = decode(row[place])
        return [self._row._make(row) for row in rows]
