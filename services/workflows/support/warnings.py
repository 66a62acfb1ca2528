"""Lists and counts liquidation warnings. Each is listed alone, never merged with others."""

import re
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Text, func, or_, select, type_coerce

from services.core.desk import Desk
from services.domain.objects import Kind
from services.state.coverage.gaps import Gap
from services.state.coverage.receiver import load_gaps
from services.state.objects.state import ObjectState, object_from, select_objects
from services.store.rows import AnySelect, Page, count, of_account, paged, within
from services.store.tables.state import objects
from services.workflows.support.search import cleaned, spellings

_PSEUDONYM = re.compile("u-[0-9a-f]{10}")


@dataclass(frozen=True)
class WarningFilter:
    account: str | None = None
    # A pseudonym, as `pseudonym_for` gives it.
    user: str = ""
    severity: str | None = None
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class WarningNotice:
    account: str
    state: ObjectState

    @property
    def pseudonym(self) -> str | None:
        return pseudonym_of(self.state)


def pseudonym_of(state: ObjectState) -> str | None:
    """A name for the user that is the same throughout this store, and useless outside it."""
    return state.user_id and _pseudonym(state.user_id)


def pseudonym_for(desk: Desk, typed: str) -> str:
    """The pseudonym for a user's id at the merchant or provider. A pseudonym is returned as is."""
    if not typed.strip():
        return ""
    hashes = [desk.keyring.searchable(spelling) for spelling in spellings(typed)]
    with desk.db.read() as connection:
        for column in (objects.c.user_id, objects.c.private_id):
            known = select(func.coalesce(objects.c.user_id, column)).where(column.in_(hashes))
            if hashed := connection.scalar(known.limit(1)):
                return _pseudonym(hashed)
    if _PSEUDONYM.fullmatch(cleaned(typed).lower()):
        return cleaned(typed).lower()
    return _pseudonym(desk.keyring.searchable(cleaned(typed) or "#") or "")


def _pseudonym(hashed: str) -> str:
    return f"u-{hashed[:10]}"


def list_warnings(
    desk: Desk, wanted: WarningFilter, page: Page | None = None
) -> list[WarningNotice]:
    newest_first = (objects.c.happened_at.desc(), objects.c.object_id.desc())
    query = _matching(select_objects(), wanted).order_by(*newest_first)
    with desk.db.read() as connection:
        return [
            WarningNotice(r.account, object_from(r)) for r in connection.execute(paged(query, page))
        ]


def count_warnings(desk: Desk, wanted: WarningFilter) -> int:
    with desk.db.read() as connection:
        return count(connection, _matching(select(objects.c.kind), wanted))


def count_users(desk: Desk, wanted: WarningFilter) -> int:
    users = _matching(select(func.count(objects.c.user_id.distinct())), wanted)
    with desk.db.read() as connection:
        return connection.scalar(users) or 0


def gaps_since(desk: Desk, start: datetime) -> list[Gap]:
    """The gaps in which warnings may have been lost, oldest first. Nothing can recover those."""
    accounts = [
        name for name, provider in desk.accounts.items() if provider.payment_kind == Kind.TRANSFER
    ]
    with desk.db.read() as connection:
        gaps = {gap for name in accounts for gap in load_gaps(desk, connection, name, desk.clock())}
    return sorted((gap for gap in gaps if gap.overlaps(start, None)), key=lambda g: g.started_at)


def _matching(query: AnySelect, wanted: WarningFilter) -> AnySelect:
    # The user's index is the faster one, so `concat` keeps the database off the index on kind.
    query = query.where(
        (objects.c.kind.concat("") if wanted.user else objects.c.kind) == Kind.WARNING
    )
    if wanted.account:
        query = query.where(of_account(objects, wanted.account))
    if wanted.user:
        start = wanted.user.removeprefix("u-")
        lowest, highest = start.ljust(32, "0"), start.ljust(32, "f")
        ids = (objects.c.user_id, objects.c.private_id)
        query = query.where(or_(*(column.between(lowest, highest) for column in ids)))
    if wanted.severity:
        details = type_coerce(objects.c.details, Text)
        query = query.where(details.contains(f'"severity":"{wanted.severity}"', autoescape=True))
    return query.where(within(objects.c.happened_at, wanted.start, wanted.end))
