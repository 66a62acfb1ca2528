"""An order as the shop has it now, from all its records. No I/O."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from services.domain.objects import Kind, Lookup
from services.domain.orders import PAID, UNPAID, OrderRecord
from services.providers.base import Provider
from services.providers.settings import AccountSettings
from services.state.orders.records import StoredRecord
from services.store.facts.batches import Source

# These are WooCommerce's own offline methods and widespread gateways, by slug or title. Any other
# name counts as this account's, because a false alarm is better than a false "matches".
_WELL_KNOWN_OTHERS = re.compile(
    r"(bacs|cod|cheque|check payments|(direct )?bank[ _-]transfer|cash([ _-]on[ _-]delivery)?"
    r"|銀行振込|代金引換|小切手支払い"
    r"|(paypal|ppcp|ppec|stripe|eh_stripe|woocommerce_payments|woopayments|square|mollie"
    r"|braintree|amazon_payments)([ _-].*)?)"
)


@dataclass(slots=True)
class ShopOrder:
    """The shop's newest record of an order, with every reference that it ever gave."""

    record: OrderRecord
    as_of: datetime
    # This is later than `as_of` if a sync has shown since that the order had not changed.
    known_until: datetime
    # Each reference has the earliest time at which its payment attempt may have been made.
    references: dict[Lookup, datetime]
    # The references that only an older file gave. They may be another attempt's, or a mistake.
    superseded: set[Lookup]
    # The newest record is a file's that names none, so attempts since the others may be missing.
    references_are_outdated: bool
    other_method: bool
    synced: bool
    # The record is a file's, and the next sync of the shop will replace it.
    outranks_sync: bool
    # The shop has counted it as paid at some time.
    was_paid: bool
    # When the shop last showed it as unpaid, if it ever did.
    unpaid_at: datetime | None
    # When the shop first showed the status and the refunded total that it has now.
    unchanged_since: datetime
    # The checkout tells paydesk of each attempt before it makes it.
    announces_attempts: bool
    # The shop's name and the platform's own id, from whichever record gave them.
    identity: tuple[str | None, str | None]
    # Another order has the same id.
    shares_id: bool = False

    def names(self, ids: set[str], request_id: str | None) -> bool:
        return any(
            lookup.value == request_id if lookup.by_request else lookup.value in ids
            for lookup in self.references.keys() - self.superseded
        )


def order_from(
    provider: Provider, records: Sequence[StoredRecord], synced_at: datetime | None
) -> ShopOrder:
    """`records` are one order's, oldest first. `synced_at` is the last complete sync."""

    def holds_until(stored: StoredRecord) -> datetime:
        # A sync that did not mention the order shows that it had not changed.
        synced = stored.source == Source.SHOP
        return max(stored.as_of, synced_at) if synced and synced_at else stored.as_of

    # Among records that are current until the same time, the last one wins.
    newest = max(reversed(records), key=holds_until)
    record, is_synced = newest.record, newest.source == Source.SHOP
    references, superseded = _references(provider, records)
    now_shown = record.status, record.refunded
    return ShopOrder(
        record=record,
        as_of=newest.as_of,
        known_until=holds_until(newest),
        references=references,
        superseded=superseded,
        references_are_outdated=newest.source == Source.ORDERS_FILE
        and not any(_named_in(provider, record)),
        other_method=is_other_method(record.payment_method, provider.settings),
        synced=is_synced,
        outranks_sync=not is_synced and any(each.source == Source.SHOP for each in records),
        was_paid=any(each.record.paid_at or each.record.status in PAID for each in records),
        unpaid_at=max((e.as_of for e in records if e.record.status in UNPAID), default=None),
        unchanged_since=next(
            each.as_of
            for each in records
            if (each.record.status, each.record.refunded) == now_shown
        ),
        identity=(
            next((each.record.shop for each in reversed(records) if each.record.shop), None),
            next((each.record.platform_id for each in records if each.record.platform_id), None),
        ),
        announces_attempts=any(
            each.source == Source.CHECKOUT
            and each.record.payment_request_id
            # The checkout can announce only the attempts of an account that has a token.
            and (each.account == provider.name or provider.settings.orders_token)
            for each in records
        ),
    )


def _references(
    provider: Provider, records: Sequence[StoredRecord]
) -> tuple[dict[Lookup, datetime], set[Lookup]]:
    references: dict[Lookup, datetime] = {}
    current: set[Lookup] = set()
    of_last_file: set[Lookup] = set()
    last_file = None
    for stored in records:
        lookups = list(_named_in(provider, stored.record))
        is_file = stored.source == Source.ORDERS_FILE
        if is_file and lookups and stored.batch_id != last_file:
            last_file, of_last_file = stored.batch_id, set()
        if not stored.is_superseded:
            (of_last_file if is_file else current).update(lookups)
        # A reference that a later checkout or sync adds is a new attempt, dated by that record. A
        # file comes long after its attempts, so they are dated by the order.
        is_fresh = not is_file and stored.as_of != records[0].as_of
        for lookup in lookups:
            references.setdefault(lookup, stored.as_of if is_fresh else stored.record.created_at)
    return references, references.keys() - current - of_last_file


def _named_in(provider: Provider, record: OrderRecord) -> Iterator[Lookup]:
    if provider.order_id_is_object_id:
        yield Lookup(provider.payment_kind, record.order_id)
        return
    if record.payment_request_id:
        yield Lookup(provider.payment_kind, record.payment_request_id, by_request=True)
    # With another payment method, the remaining references are another gateway's ids.
    if is_other_method(record.payment_method, provider.settings):
        return
    if record.transaction_id:
        yield Lookup(provider.payment_kind, record.transaction_id)
    if record.refund_request_id:
        yield Lookup(Kind.REFUND, record.refund_request_id, by_request=True)


def is_other_method(method: str | None, account: AccountSettings) -> bool:
    if not method:
        return False
    name = method.strip().casefold()
    if account.payment_methods:
        return name not in {ours.casefold() for ours in account.payment_methods}
    return not name.startswith(account.gateways) and _WELL_KNOWN_OTHERS.fullmatch(name) is not None


def accounts_taking(method: str | None, accounts: Mapping[str, AccountSettings]) -> list[str]:
    """Those of a shop's accounts that may take the method. One that lists it outranks a guess."""
    taking = [name for name, each in accounts.items() if not is_other_method(method, each)]
    listing = [name for name in taking if method and accounts[name].payment_methods]
    return listing or taking
