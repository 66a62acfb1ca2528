"""Joins what several accounts have of one order into the sides of a single comparison. No I/O."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from services.domain.objects import Lookup
from services.domain.orders import PAID, OrderRecord
from services.domain.provenance import InquiryOutcome
from services.providers.base import Provider
from services.state.coverage.sources import Coverage
from services.state.objects.state import ObjectState
from services.state.orders.model import ShopOrder, accounts_taking
from services.state.reconciliation.attempts import attempts_known_until
from services.state.reconciliation.ledger import is_money
from services.state.reconciliation.model import Sides
from services.store.account_groups import AccountGroup


def join_sides(
    group: AccountGroup,
    providers: Mapping[str, Provider],
    parts: dict[str, Sides],
    coverage_of: Callable[[str], Coverage],
) -> Sides:
    """`parts` has every account of the group. One that is not configured has no order there."""
    some = list(parts.values())
    whole = Sides(
        some[0].key,
        payments=_by_time([state for part in some for state in part.payments]),
        refunds=_by_time([state for part in some for state in part.refunds]),
        disputes=_by_time([state for part in some for state in part.disputes]),
        is_ambiguous=any(part.is_ambiguous for part in some),
        possible_add_ons=frozenset().union(*(part.possible_add_ons for part in some)),
        denied_subscriptions=frozenset().union(*(part.denied_subscriptions for part in some)),
        by_account=parts,
    )
    orders = [part.order for part in some if part.order]
    if not orders:
        return whole
    whole.order = replace(
        orders[0],
        references={lookup: at for order in orders for lookup, at in order.references.items()},
        superseded={lookup for order in orders for lookup in order.superseded},
    )
    own = {name: _own_references(part) for name, part in parts.items()}
    whole.takers = _takers(group, providers, parts, whole.order.record)
    for name, part in parts.items():
        if part.order and not providers[name].order_id_is_object_id:
            elsewhere = set[Lookup]().union(*own.values()) - own[name]
            _keep_own_references(part, part.order, own[name], elsewhere, name in whole.takers)
    whole.loose_ends = [end for part in some for end in part.loose_ends]
    whole.order.other_method = not whole.takers or _may_be_paid_unseen(
        whole, whole.order.record, providers, coverage_of
    )
    return whole


def _by_time(states: list[ObjectState]) -> list[ObjectState]:
    return sorted(states, key=lambda state: (state.happened_at, state.object_id, state.account))


def _own_references(part: Sides) -> set[Lookup]:
    """The order's references that have turned out to be this account's."""
    found = {
        end.lookup
        for end in part.loose_ends
        if any(answer.outcome == InquiryOutcome.FOUND for answer in end.answers)
        and not end.other_order
    }
    return part.tied | found


def _takers(
    group: AccountGroup,
    providers: Mapping[str, Provider],
    parts: Mapping[str, Sides],
    record: OrderRecord,
) -> list[str]:
    """An order that names a payment belongs to that account, whatever its method is called."""
    if named := [
        name
        for name, part in parts.items()
        if any(record.transaction_id in payment.ids for payment in part.payments)
    ]:
        return named
    names = [name for name in parts if group.had(name, record.created_at) or parts[name].payments]
    settings = {name: providers[name].settings for name in names if name in providers}
    taking = accounts_taking(record.payment_method, settings)
    # Nothing says any longer which methods an account took once it has left the configuration.
    return [
        name
        for name in names
        if name in taking
        or (name not in providers and (parts[name].payments or not record.payment_method))
    ]


def _keep_own_references(
    part: Sides, order: ShopOrder, own: set[Lookup], elsewhere: set[Lookup], is_taker: bool
) -> None:
    """Every account is asked about a reference, until it shows whose attempt that was."""
    references = {
        lookup: at
        for lookup, at in order.references.items()
        if lookup in own or (is_taker and lookup not in elsewhere)
    }
    part.order = replace(order, references=references)
    # A request id stays on the order when the buyer turns to another method, so it is asked anyway.
    part.loose_ends = [
        end
        for end in part.loose_ends
        if end.lookup in references or (end.lookup.by_request and end.lookup not in elsewhere)
    ]


def _may_be_paid_unseen(
    whole: Sides,
    record: OrderRecord,
    providers: Mapping[str, Provider],
    coverage_of: Callable[[str], Coverage],
) -> bool:
    """Whether one account was paid, while the shop credits another that has shown nothing yet.

    The shop's word then stands, as it does for a method that no account takes.
    """
    if record.status not in PAID or not any(map(is_money, whole.payments)):
        return False
    if any(whole.at(name).payments for name in whole.takers):
        return False
    return not all(
        name in providers
        and attempts_known_until(providers[name], coverage_of(name), whole.at(name))
        for name in whole.takers
    )
