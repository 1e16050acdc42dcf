"""The applicant's link. Its token is never stored: the task holds a hash, and the issuer's key derives it again."""

import base64
import hmac
import time

import sqlalchemy as sa

from jobdri_tasks.review import reading, views
from jobdri_tasks.review.journal import Actor, ActorType, new_id
from jobdri_tasks.review.keys import digest
from jobdri_tasks.review.reading import Row
from jobdri_tasks.review.refusals import Refusal, not_found
from jobdri_tasks.review.tables import tasks
from jobdri_tasks.review.workflow import Task, as_typed


def token(api_key: str, link_id: str) -> str:
    """HMAC would hash a key longer than its block. SHA-512 keeps that from ever being the stored SHA-256."""
    mac = hmac.digest(api_key.encode(), f"worker-link {link_id}".encode(), "sha512")
    return base64.urlsafe_b64encode(mac[:33]).decode()


def issue(task: Task, api_key: str, hours: float, url_prefix: str) -> views.LinkView:
    """The answer's `url` still lacks the token, so the answer can be stored."""
    link_id, expires_at = new_id(), time.time() + hours * 3600
    task.set_link(link_id, digest(token(api_key, link_id)), expires_at)
    own = {"url": url_prefix, "link_id": link_id, "expires_at": expires_at, "task_id": task.row.id}
    return views.LinkView.model_validate(task.row._asdict() | own)


def task_of(connection: sa.Connection, given: str, *, lock: bool = False) -> Row:
    query = tasks.select().filter_by(link_hash=digest(given))
    if not (row := connection.execute(query.with_for_update(key_share=True) if lock else query).first()):
        raise not_found("link")
    if row.link_expires_at <= time.time():
        raise Refusal(410, "LINK_EXPIRED", "The link has expired.")
    return row


def respond(connection: sa.Connection, given: str, answer: str, request_id: str) -> None:
    """Attaches the applicant's answer. A form that is sent twice attaches it once."""
    row = task_of(connection, given, lock=True)
    latest = [(each.actor_type, each.answer) for each in reading.latest_evidence(connection, row.id)]
    if (ActorType.APPLICANT, as_typed(answer)) not in latest:
        Task(connection, Actor(row.company_id, ActorType.APPLICANT, "worker-link", request_id), row).attach(answer)
