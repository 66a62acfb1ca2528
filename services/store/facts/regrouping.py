"""Decides which accounts share orders, from the configuration and the imported orders files.

Accounts are in one group if a shop lists them together, or a file that counts was imported for them
together. Two such lists that have an account in common make one group.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from services.domain.actors import SYSTEM
from services.store.account_groups import AccountGroup, forget_groups, group_of, shared_groups
from services.store.database import Database
from services.store.dirty import lock_all_accounts
from services.store.facts.batches import Source
from services.store.facts.filters import counting
from services.store.rows import insert, insert_new, upsert
from services.store.tables.facts import batches
from services.store.tables.shops import account_groups, shop_accounts, shop_syncs
from services.store.tables.work import backlogs


class ShopAccount(NamedTuple):
    shop: str
    account: str
    position: int
    left_at: datetime | None = None


_SHOP_ACCOUNTS = select(shop_accounts).order_by(*shop_accounts.c["shop", "position", "account"])
# Only imports have a number, so that condition skips the many batches of the shop's syncs.
_FILES = batches.c.number.is_not(None), batches.c.source == Source.ORDERS_FILE, counting()
_SHARED_FILES = (
    select(*batches.c["account", "shared_with"])
    .where(*_FILES, batches.c.shared_with.is_not(None))
    .order_by(batches.c.number)
)


def remember_shops(database: Database, shops: Mapping[str, Sequence[str]], now: datetime) -> None:
    """Stores each configured shop's accounts, and regroups them if that changes anything."""
    # Each process has its own environment. One that is given no shops must not part the accounts.
    if not shops:
        return
    with database.read() as connection:
        stored = _shop_accounts(connection)
    if set(stored) == set(_following(stored, shops, now)):
        return
    with database.write() as connection:
        lock_all_accounts(connection)
        rows = _following(_shop_accounts(connection), shops, now)
        connection.execute(shop_accounts.delete())
        insert(connection, shop_accounts, [row._asdict() for row in rows])
        _regroup(connection, now)


def _shop_accounts(connection: Connection) -> list[ShopAccount]:
    return [ShopAccount(*row) for row in connection.execute(_SHOP_ACCOUNTS)]


def _following(
    stored: Sequence[ShopAccount], shops: Mapping[str, Sequence[str]], now: datetime
) -> list[ShopAccount]:
    """The configured accounts, and those that have left a shop and have no other.

    Those stay in their group. Without them, every order that they took would show as not paid.
    """
    rows = [
        ShopAccount(shop, account, position)
        for shop, accounts in shops.items()
        for position, account in enumerate(dict.fromkeys(accounts))
    ]
    shop_of = {row.account: row.shop for row in rows}
    gone = {}
    for old in (row for row in stored if row.account not in shop_of):
        together = [row.account for row in stored if row.shop == old.shop]
        # The shop is found by its remaining accounts, because it may have been renamed.
        if now_in := [shop_of[account] for account in together if account in shop_of]:
            shop = old.shop if old.shop in now_in else now_in[0]
            gone[shop, old.account] = old._replace(shop=shop, left_at=old.left_at or now)
        elif len(together) > 1:
            gone[old.shop, old.account] = old
    return [*rows, *gone.values()]


def regroup_after(connection: Connection, source: str, now: datetime) -> None:
    """Call it in the transaction that imports or withdraws a file, after `lock_for_import`."""
    if source == Source.ORDERS_FILE:
        _regroup(connection, now)


def _regroup(connection: Connection, now: datetime) -> None:
    """Brings the groups up to date. The caller must hold the locks of all accounts."""
    before, after = shared_groups(connection), _groups(connection)
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    if not changed:
        return
    rows = [
        {"account": name, "lead": group.lead, "left_at": group.left_at.get(name)}
        for name, group in after.items()
    ]
    connection.execute(account_groups.delete())
    insert(connection, account_groups, rows)
    forget_groups(connection)
    # The next sync reads the whole shop, because its records may be under an account that has gone.
    parted = [name for name in changed if name in before]
    connection.execute(shop_syncs.delete().where(shop_syncs.c.account.in_(parted)))
    # An account that has left may not be configured, and then no worker would take its backlog.
    active = [name for name in changed if name not in group_of(connection, name).left_at]
    _derive_everything(connection, active, now)


def _groups(connection: Connection) -> dict[str, AccountGroup]:
    members = [
        row
        for row in _shop_accounts(connection)
        if not (row.left_at and _has_own_orders(connection, row.account, row.left_at))
    ]
    shops = dict.fromkeys(row.shop for row in members)
    files = [[first, *others.split()] for first, others in connection.execute(_SHARED_FILES)]
    lists = [*([row.account for row in members if row.shop == shop] for shop in shops), *files]
    connected = {row.account for row in members if not row.left_at}
    left_at = {r.account: r.left_at for r in members if r.left_at and r.account not in connected}
    leads = {group.lead for group in shared_groups(connection).values()}

    def claim_to_lead(name: str) -> tuple[bool, ...]:
        # The account that has the orders already stays in charge, so that little has to move.
        has_orders = exists().where(
            batches.c.account == name, batches.c.source.in_((Source.SHOP, Source.ORDERS_FILE))
        )
        return name in connected, name in leads, bool(connection.scalar(select(has_orders)))

    groups: dict[str, AccountGroup] = {}
    for names in (names for names in _joined(lists) if len(names) > 1):
        lead = max(names, key=claim_to_lead)
        gone = {name: left_at[name] for name in names if name in left_at}
        group = AccountGroup((lead, *sorted(set(names) - {lead})), gone)
        groups |= dict.fromkeys(names, group)
    return groups


def with_removed_accounts(
    connection: Connection, group: AccountGroup, configured: Collection[str]
) -> AccountGroup:
    """Counts an account that only imports name as gone, once it has left the configuration.

    It left with the last import that names it.
    """
    removed = [a for a in group.accounts if a not in configured and a not in group.left_at]
    if not removed:
        return group
    files = connection.execute(_SHARED_FILES.add_columns(batches.c.at))
    last = {a: at for first, others, at in files for a in (first, *others.split()) if a in removed}
    return replace(group, left_at={**group.left_at, **last})


def _has_own_orders(connection: Connection, account: str, since: datetime) -> bool:
    """Whether an orders file has been imported for the account alone since then."""
    alone = batches.c.account == account, batches.c.shared_with.is_(None), batches.c.at >= since
    return bool(connection.scalar(select(exists().where(*_FILES, *alone))))


def _joined(lists: Iterable[Sequence[str]]) -> list[list[str]]:
    """Joins the lists that have a name in common. Names keep the order of their first use."""
    joined: list[list[str]] = []
    for names in lists:
        touching = [each for each in joined if not set(each).isdisjoint(names)]
        one = list(dict.fromkeys(name for each in (*touching, names) for name in each))
        joined = [*(each for each in joined if each not in touching), one]
    return joined


def _derive_everything(connection: Connection, accounts: Sequence[str], now: datetime) -> None:
    """Starts a backlog for each account. A backlog needs a batch, so it is given an empty one."""
    ids = {account: f"{Source.REGROUPING} {account}" for account in accounts}
    empty = {"source": Source.REGROUPING.value, "digest": "", "row_count": 0, "by": SYSTEM.name}
    markers = [{"id": ids[a], "account": a, "as_of": now, "at": now, **empty} for a in ids]
    insert_new(connection, batches, markers)
    start = {"step": 0, "after_kind": "", "after_key": ""}
    upsert(connection, backlogs, [{"batch_id": ids[a], "account": a, **start} for a in ids])
