"""Recording where each account's onward messages go: to the relay, the events URL, or both.

Any process may derive state, and each has its own environment. So a process that has a target's URL
records the target as in force, and one that lacks the URL changes nothing.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from sqlalchemy import Connection, bindparam, select

from services.store.database import Database
from services.store.rows import as_values, columns_for, upsert
from services.store.tables.onward import onward_targets


class TargetSettings(Protocol):
    @property
    def relay_url(self) -> str | None: ...
    @property
    def events_url(self) -> str | None: ...
    @property
    def mode(self) -> str: ...
    @property
    def listening_since(self) -> datetime | None: ...


@dataclass(frozen=True, slots=True)
class InForce:
    target: str
    mode: str
    listening_since: datetime | None


_OF_ACCOUNT = select(*columns_for(onward_targets, InForce)).filter_by(account=bindparam("account"))


def targets_in_force(connection: Connection, account: str) -> dict[str, InForce]:
    rows = connection.execute(_OF_ACCOUNT, {"account": account})
    return {row.target: InForce(*row) for row in rows}


def remember_targets(database: Database, accounts: Mapping[str, TargetSettings]) -> None:
    with database.read() as connection:
        rows = [
            as_values(target, account=name)
            for name, settings in accounts.items()
            for target in _not_yet_stored(settings, targets_in_force(connection, name))
        ]
    if rows:
        with database.write() as connection:
            upsert(connection, onward_targets, rows)


def _not_yet_stored(settings: TargetSettings, stored: Mapping[str, InForce]) -> Iterator[InForce]:
    for target, url in {"relay": settings.relay_url, "events": settings.events_url}.items():
        old = stored.get(target)
        since = settings.listening_since or (old.listening_since if old else None)
        if url and (new := InForce(target, settings.mode, since)) != old:
            yield new
