"""Shows a stored body. Everyone sees it masked, and only finance can reveal all of it."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, select

from services.core.access import audit
from services.core.desk import Desk
from services.domain.actors import Actor, Role
from services.domain.text import storable
from services.providers.wire import SafeFields
from services.store.facts.bodies import Body, load_body
from services.store.tables.quarantine import refusals

MASK = "•••"


@dataclass(frozen=True)
class BodyRef:
    account: str
    id: str
    # The id of the object that the body is about.
    about: str
    refused: bool = False


def masked_body(desk: Desk, ref: BodyRef) -> str | None:
    """Only fields known to be safe keep their values. None once the body has been erased."""
    with desk.db.read() as connection:
        body = _load(desk, connection, ref)
    if body is None:
        return None
    provider = desk.accounts.get(ref.account)
    shape = provider.safe_fields if provider else {}
    return storable(json.dumps(_masked(_parsed(body.content), shape), indent=2, ensure_ascii=False))


def reveal_body(desk: Desk, actor: Actor, ref: BodyRef) -> str | None:
    """Returns the body as it arrived, but only after its audit entry is committed."""
    actor.require_named(Role.FINANCE)
    with desk.db.write() as connection:
        body = _load(desk, connection, ref)
        if body is None:
            return None
        audit.record(desk, connection, actor, "reveal", ref.about, account=ref.account, body=ref.id)
    return body.content.decode(errors="replace")


def _load(desk: Desk, connection: Connection, ref: BodyRef) -> Body | None:
    if not ref.refused:
        return load_body(connection, desk.keyring, ref.id)
    kept = select(refusals.c.sealed).filter_by(account=ref.account, digest=ref.id)
    sealed = connection.scalar(kept)
    return Body.open(desk.keyring, sealed, ref.id) if sealed else None


def _parsed(text: str | bytes) -> object:
    """Fractions stay text, so that no amount passes through a float."""
    try:
        return json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        return MASK


def _masked(value: object, shape: SafeFields | None) -> object:
    if value is None or value == "":
        return value
    if shape is None:
        return MASK if isinstance(value, dict | list) else value
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(value, list):
        return [_masked(item, shape) if isinstance(item, dict) else MASK for item in value]
    if isinstance(value, dict):
        return {k: _masked(v, shape[k]) if k in shape else MASK for k, v in value.items()}
    return MASK
