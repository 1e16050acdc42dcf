"""Stored replies: the checkpoint that makes a repeated step free, and the cache for an unchanged answer."""

import time
from collections.abc import Collection, Mapping
from functools import cache

import sqlalchemy as sa

from jobdri_tasks.db.database import Database, Json, metadata

replies = sa.Table(
    "replies",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    sa.Column("request_hash", sa.Text, primary_key=True),
    sa.Column("reply", Json, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
)


class Replies:
    """A batch takes one round trip. Its statement is built once for each size, and so compiled once."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, owner: str, hashes: Collection[str]) -> dict[str, str]:
        values = {"owner": owner} | {f"hash_{n}": request_hash for n, request_hash in enumerate(hashes)}
        return {row.request_hash: row.reply for row in self._db.insist(self._db.hot(_select(len(hashes))), values)}

    def keep(self, owner: str, texts: Mapping[str, str]) -> None:
        values: dict[str, object] = {"owner": owner, "now": time.time()}
        for n, (request_hash, text) in enumerate(texts.items()):
            values |= {f"hash_{n}": request_hash, f"reply_{n}": text}
        if texts:
            self._db.insist(self._db.hot(_insert(len(texts))), values)


@cache
def _select(count: int) -> sa.Executable:
    is_wanted = sa.or_(*(replies.c.request_hash == sa.bindparam(f"hash_{n}") for n in range(count)))
    return sa.select(replies.c.request_hash, replies.c.reply).where(replies.c.owner == sa.bindparam("owner"), is_wanted)


@cache
def _insert(count: int) -> sa.Executable:
    """As text, since SQLAlchemy compiles an INSERT of several rows anew every time."""
    rows = ", ".join(f"(:owner, :hash_{n}, :reply_{n}, :now)" for n in range(count))
    text = sa.text(f"INSERT INTO replies (owner, request_hash, reply, created_at) VALUES {rows} ON CONFLICT DO NOTHING")
    return text.bindparams(*(sa.bindparam(f"reply_{n}", type_=Json) for n in range(count)))
