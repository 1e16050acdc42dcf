"""Does a command once per company, operation and key.

The record is the transaction's first write, so a concurrent request with the same key waits on it and then reads the
first answer. A refused command rolls its record back, and leaves the key unused.
"""

import json
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.review.keys import digest
from jobdri_tasks.review.refusals import Refusal
from jobdri_tasks.review.tables import idempotency

Answer = dict[str, Any]
_THIS = idempotency.c.id == sa.bindparam("record_id")
_FIND, _ANSWER = idempotency.select().where(_THIS), idempotency.update().where(_THIS)


class Idempotency:
    def __init__(self, db: Database) -> None:
        self._insert = db.insert(idempotency).on_conflict_do_nothing().returning(idempotency.c.id)

    def once(
        self, connection: sa.Connection, scope: tuple[str, str, str], payload: Any, work: Callable[[], Answer]
    ) -> tuple[Answer, bool]:
        """The answer, and whether it is an earlier one. `scope` is the company, the operation and the key."""
        record_id, request_hash = digest(json.dumps(scope)), digest(json.dumps(payload, sort_keys=True))
        record = {"id": record_id, "request_hash": request_hash, "created_at": time.time()}
        while not connection.execute(self._insert, record).all():
            if not (earlier := connection.execute(_FIND, {"record_id": record_id}).first()):
                continue  # it was purged between the two statements
            if earlier.request_hash != request_hash:
                raise Refusal(409, "IDEMPOTENCY_CONFLICT", "This Idempotency-Key was used for another request.")
            return earlier.answer, True
        answer = work()
        connection.execute(_ANSWER, {"record_id": record_id, "answer": answer})
        return answer, False
