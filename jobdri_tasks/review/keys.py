"""Companies and their bearer keys. A key is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from jobdri_tasks.db.database import Database
from jobdri_tasks.review.journal import Actor, ActorType, Aggregate, Subject, audit, new_id
from jobdri_tasks.review.tables import api_keys, companies

_KEY = re.compile(r"jdk_[\w-]{43}", re.ASCII)
_LIVE = api_keys.c.revoked_at.is_(None)
_BY_HASH = api_keys.select().where(api_keys.c.key_hash == sa.bindparam("wanted"), _LIVE)


class Role(StrEnum):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    VIEWER = "viewer"


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()


def create(db: Database, company: str, role: Role, actor_ref: str) -> tuple[str, str]:
    """The new key's id, and the key itself. The company is created with its first key."""
    key_id, key, now = new_id(), f"jdk_{secrets.token_urlsafe(32)}", time.time()
    with db.transaction() as connection:
        connection.execute(
            db.insert(companies).on_conflict_do_nothing(), {"id": new_id(), "name": company, "created_at": now}
        )
        company_id = connection.execute(sa.select(companies.c.id).where(companies.c.name == company)).scalar_one()
        row = {"id": key_id, "company_id": company_id, "role": role, "key_hash": digest(key), "created_at": now}
        connection.execute(api_keys.insert(), row)
        actor = Actor(company_id, ActorType.OPERATOR, actor_ref)
        audit(connection, actor, "API_KEY_CREATED", Subject(Aggregate.KEY, key_id, "ACTIVE"), role=role)
    return key_id, key


def listed(db: Database) -> Sequence[sa.Row[Any]]:
    joined = api_keys.join(companies, companies.c.id == api_keys.c.company_id)
    return db.execute(sa.select(api_keys, companies.c.name).select_from(joined).order_by(api_keys.c.created_at))


def revoke(db: Database, id_or_key: str, actor_ref: str) -> str | None:
    """The key's id, or None if there is no such key. Revoking it again changes nothing."""
    meant = (api_keys.c.id == id_or_key) | (api_keys.c.key_hash == digest(id_or_key))
    with db.transaction() as connection:
        row = connection.execute(api_keys.select().where(meant).with_for_update()).first()
        if row and row.revoked_at is None:
            connection.execute(api_keys.update().where(meant).values(revoked_at=time.time()))
            actor = Actor(row.company_id, ActorType.OPERATOR, actor_ref)
            audit(connection, actor, "API_KEY_REVOKED", Subject(Aggregate.KEY, row.id, "REVOKED"))
    return str(row.id) if row else None


def find(db: Database, key: str) -> sa.Row[Any] | None:
    """Looked up on every request, so that a revoked key stops working at once."""
    rows = db.execute(_BY_HASH, {"wanted": digest(key)}) if _KEY.fullmatch(key) else ()
    return rows[0] if rows else None
