"""Names the shop that orders belong to, where several shops share an account."""

from sqlalchemy import select

from services.core.desk import Desk
from services.domain.errors import InputError
from services.store.account_groups import group_of, of_group
from services.store.facts.batches import Source
from services.store.facts.filters import counting
from services.store.tables.facts import batches
from services.workflows.imports.reading.cells import read_word, tidy


def known_shops(desk: Desk, account: str) -> list[str]:
    """The account's configured shops, then any others that imports have named."""
    configured = [name for name, shop in desk.settings.shops.items() if account in shop.accounts]
    named = (
        select(batches.c.shop)
        .filter_by(source=Source.ORDERS_FILE)
        .where(of_group(batches, account))
    )
    with desk.db.read() as connection:
        imported = connection.scalars(
            named.where(batches.c.shop.is_not(None), counting()).distinct()
        )
        return list(dict.fromkeys([*configured, *sorted(imported)]))


def sharing_with(desk: Desk, account: str) -> list[str]:
    """The other accounts that already share this one's orders."""
    with desk.db.read() as connection:
        return [name for name in group_of(connection, account).accounts if name != account]


def shop_name(desk: Desk, given: str | None) -> str | None:
    """Normalises a shop's name. Otherwise "EU" and "eu" would count as two shops."""
    try:
        name = read_word(tidy(given or "")).casefold()
    except InputError as error:
        raise InputError(
            "The shop's name cannot be used: {reason}.", reason=error.message
        ) from None
    return next((own for own in desk.settings.shops if own.casefold() == name), name or None)
