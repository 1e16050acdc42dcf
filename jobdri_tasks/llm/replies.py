"""Stored replies: the checkpoint that makes a repeated step free, and the cache for an unchanged answer."""

import time
from collections.abc import Collection, Mapping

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
_FIND = sa.select(replies.c.request_hash, replies.c.reply).where(
    replies.c.owner == sa.bindparam("owner"), replies.c.request_hash.in_(sa.bindparam("hashes", expanding=True))
)


class Replies:
    def __init__(self, db: Database) -> None:
        self._db, self._insert = db, db.insert(replies).on_conflict_do_nothing()

    def find(self, owner: str, hashes: Collection[str]) -> dict[str, str]:
        return {row.request_hash: row.reply for row in self._db.insist(_FIND, {"owner": owner, "hashes": list(hashes)})}

    def keep(self, owner: str, texts: Mapping[str, str]) -> None:
        rows = [
            {"owner": owner, "request_hash": request_hash, "reply": text, "created_at": time.time()}
            for request_hash, text in texts.items()
        ]
        if rows:
            self._db.insist(self._insert, rows)
