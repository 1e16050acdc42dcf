"""`jobdri keys`: the bearer keys of the HTTP API."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import click
import sqlalchemy as sa

from jobdri_tasks.cli import display
from jobdri_tasks.cli.operating import json_option, one_line_trouble, show_rows
from jobdri_tasks.db import schema
from jobdri_tasks.db.database import Database
from jobdri_tasks.operations import records
from jobdri_tasks.review import keys as stored
from jobdri_tasks.review.journal import operator
from jobdri_tasks.settings import load
from jobdri_tasks.text.clean import clean

_LONGEST_NAME_CHARS = 100
_LISTED = {"KEY ID": "keyId", "ROLE": "role", "CREATED": "createdAt", "REVOKED": "revokedAt", "COMPANY": "company"}


@contextmanager
def _database(*, may_create: bool = False) -> Iterator[Database]:
    settings = load()
    if may_create:
        with suppress(sa.exc.SQLAlchemyError, OSError):  # opening it again below names the cause
            schema.migrate(Database.of(settings))
    with one_line_trouble(), records.database(settings) as db:
        yield db


def _company(_context: click.Context, _option: click.Parameter, given: str | None) -> str | None:
    """However it was typed, one name is one company."""
    if given is None:
        return None
    if given != given.encode(errors="replace").decode():
        raise click.BadParameter("must be UTF-8")
    if not 0 < len(name := " ".join(clean(given).split())) <= _LONGEST_NAME_CHARS:
        raise click.BadParameter(f"must have 1 to {_LONGEST_NAME_CHARS} characters")
    return name


def _moment(epoch_s: float | None) -> str | None:
    return None if epoch_s is None else f"{datetime.fromtimestamp(epoch_s, UTC):%Y-%m-%dT%H:%M:%SZ}"


@click.group()
def keys() -> None:
    """Create, list and revoke keys of the HTTP API."""


@keys.command()
@click.option("--company", required=True, callback=_company, help="A new name makes a new company.")
@click.option("--role", required=True, type=click.Choice([role.value for role in stored.Role], case_sensitive=False))
def create(company: str, role: str) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    with _database(may_create=True) as db:
        key_id, key = stored.create(db, company, stored.Role(role), operator())
    display.note(f"Created {role} key {key_id} for {company}.")
    click.echo(key)


@keys.command("list")
@click.option("--company", callback=_company, help="Only this company's keys.")
@json_option
def list_keys(company: str | None, as_json: bool) -> None:
    """List the keys, oldest first."""
    with _database() as db:
        rows = [
            {"keyId": row.id, "companyId": row.company_id, "company": row.name, "role": row.role}
            | {"createdAt": _moment(row.created_at), "revokedAt": _moment(row.revoked_at)}
            for row in stored.listed(db)
            if company in (None, row.name)
        ]
    show_rows(rows, _LISTED, "keys", as_json=as_json)


@keys.command()
@click.argument("key_id")
def revoke(key_id: str) -> None:
    """Revoke a key, named by its id or given whole. It stops working at once."""
    with _database() as db:
        if not (revoked := stored.revoke(db, clean(key_id).strip(), operator())):
            raise click.ClickException("no key has that id; see `jobdri keys list`")
    display.say(f"Revoked key {revoked}.")
