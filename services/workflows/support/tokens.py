"""Asks the provider about card tokens. A token's id can be charged, so it is never queued."""

from sqlalchemy import Connection, or_, select

from services.core.desk import Desk
from services.domain import backoff
from services.domain.errors import CouldNotCheck
from services.domain.objects import Kind, Lookup, Ref, Snapshot
from services.domain.provenance import InquiryOutcome
from services.domain.text import msg
from services.state.inquiry.asking import Asked, ask, record_answers
from services.state.projection import deriving
from services.store.facts.bodies import load_body
from services.store.rows import of_account
from services.store.tables.facts import events, observations
from services.store.tables.state import objects

TOKENS_PER_TURN = 200


def ask_about_token(desk: Desk, account: str, object_id: str) -> Asked:
    """Asks about a known token. The state shows the answer when this returns."""
    with desk.db.read() as connection:
        token_id = _stored_token_id(desk, connection, account, object_id)
    lookup = Lookup(Kind.TOKEN, object_id)
    if token_id:
        asked = ask(desk, desk.account(account), lookup, Snapshot(Kind.TOKEN, private_id=token_id))
    else:
        why = msg("no stored body holds the token's id")
        asked = Asked(lookup, desk.clock(), desk.clock(), failure=why)
    _record(desk, account, object_id, asked)
    return asked


def guess_token(desk: Desk, account: str, typed: str) -> Asked:
    """Asks about a typed token id. Only a found token is recorded, and never under that id."""
    known = Snapshot(Kind.TOKEN, private_id=typed)
    asked = ask(desk, desk.account(account), Lookup(Kind.TOKEN, ""), known)
    if asked.found and asked.found.object_id:
        _record(desk, account, asked.found.object_id, asked)
    return asked


def ask_about_new_tokens(desk: Desk, account: str) -> None:
    """Asks once after each notification, and retries with backoff if the check fails."""
    now, state = desk.clock(), objects.c
    unanswered = or_(
        state.asked_at.is_(None),
        state.asked_at < state.notified_at,
        state.check_outcome == InquiryOutcome.UNCHECKED,
    )
    recent = select(*state["object_id", "notified_at", "asked_at"]).where(
        state.kind == Kind.TOKEN,
        state.happened_at > now - backoff.FOLLOWED_FOR,
        state.notified_at.is_not(None),
        of_account(objects, account),
        unanswered,
    )
    with desk.db.read() as connection:
        due = [
            row.object_id
            for row in connection.execute(recent)
            if not row.asked_at or backoff.widening(row.notified_at, row.asked_at) <= now
        ]
    for object_id in due[:TOKENS_PER_TURN]:
        if (asked := ask_about_token(desk, account, object_id)).outage:
            raise CouldNotCheck("{why}", why=asked.failure)


def _record(desk: Desk, account: str, object_id: str, asked: Asked) -> None:
    with deriving(desk, account, Ref(Kind.TOKEN, object_id)) as connection:
        record_answers(desk, connection, account, [asked])


def _stored_token_id(
    desk: Desk, connection: Connection, account: str, object_id: str
) -> str | None:
    """Reads the token's id from an encrypted body, which is the only place that keeps it."""
    inquiries = desk.account(account).inquiries
    for table, body_id in ((events, events.c.id), (observations, observations.c.body_id)):
        query = select(body_id, table.c.private_id).where(
            table.c.object_id == object_id,
            table.c.kind == Kind.TOKEN,
            table.c.private_id.is_not(None),
            of_account(table, account),
        )
        for id_, hashed in connection.execute(query).all():
            body = load_body(connection, desk.keyring, id_)
            token_ids: list[str] = inquiries.token_ids(body.content) if body and inquiries else []
            for token_id in token_ids:
                if desk.keyring.searchable(token_id) == hashed:
                    return token_id
    return None
