"""Leases with fencing, on any table with the columns `id`, `fence`, `lease_until` and `due_at`.

A claim raises the row's fence, and a holder writes only where the fence is still its own. So a holder that stalled
past its lease cannot overwrite the work of the one that took over.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Database

LEASE_S = 10
RENEW_EVERY_S = 2.5


class LeaseLost(Exception):
    """Somebody else has the row now."""


class Leases:
    def __init__(self, db: Database, table: sa.Table, claimable: sa.ColumnElement[bool], **on_claim: Any) -> None:
        """A claim needs `claimable` to hold, and sets `on_claim`."""
        self._db, self._table = db, table
        self._held: set[tuple[str, int]] = set()
        c, now = table.c, sa.bindparam("now", type_=sa.Double)
        row = c.id == sa.bindparam("row_id")
        self._claim = db.hot(
            table.update()
            .where(row, c.lease_until <= now, c.due_at <= now, claimable)
            .values(fence=c.fence + 1, lease_until=sa.bindparam("until"), **on_claim)
            .returning(table)
        )
        write = table.update().where(row, c.fence == sa.bindparam("row_fence"))
        self._writes = {durable: db.hot(write.returning(c.id), is_durable=durable) for durable in (True, False)}

    def claim(self, row_id: str, **parameters: Any) -> sa.Row[Any] | None:
        """The row, if it was due, free and claimable. `parameters` fill the bind parameters of `claimable`."""
        now = time.time()
        rows = self._db.execute(self._claim, {"row_id": row_id, "now": now, "until": now + LEASE_S, **parameters})
        return rows[0] if rows else None

    @contextmanager
    def holding(self, row_id: str, fence: int) -> Iterator[None]:
        """Has `renew` keep the lease for as long as the block runs."""
        self._held.add((row_id, fence))
        try:
            yield
        finally:
            self._held.discard((row_id, fence))

    def write(
        self,
        row_id: str,
        fence: int,
        values: dict[str, Any],
        connection: sa.Connection | None = None,
        *,
        is_durable: bool = True,
    ) -> None:
        """A fenced write, alone or in the connection's transaction. A `lease_until` of 0 gives the lease up."""
        write, values = self._writes[is_durable], {"row_id": row_id, "row_fence": fence, **values}
        if not (connection.execute(write, values).all() if connection else self._db.insist(write, values)):
            raise LeaseLost

    def renew(self) -> None:
        """Extends every lease that this process holds. To be called every `RENEW_EVERY_S`."""
        if held := self._held.copy():
            c = self._table.c
            mine = c.id.in_([row_id for row_id, _ in held]) & sa.tuple_(c.id, c.fence).in_(held)
            self._db.execute(
                self._table.update().where(mine, c.lease_until > 0).values(lease_until=time.time() + LEASE_S)
            )
