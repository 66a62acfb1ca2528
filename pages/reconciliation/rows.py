"""Shows a comparison as a table row, and in detail."""

from datetime import datetime

import streamlit as st

from pages.widgets import (
    N_,
    Column,
    Link,
    Status,
    Tone,
    _,
    badge,
    desk,
    facts,
    here,
    link,
    list_table,
    markdown,
    plain,
    tr,
)
from pages.widgets.formats import Value
from pages.widgets.vocabulary import CASE_KINDS, KINDS, Statuses, object_status, status, word
from services.domain.money import Money, money
from services.domain.text import Message, msg
from services.state.objects.state import ObjectState
from services.state.reconciliation.model import Comparison, Sides, Standing
from services.state.reconciliation.queries import ComparisonRow, has_shared_orders
from services.state.reconciliation.summary import NOT_FOUND

STANDINGS: Statuses = {
    Standing.MATCHED: (N_("Matched"), Tone.GOOD),
    Standing.MISMATCHED: (N_("Mismatched"), Tone.BAD),
    Standing.WAITING: (N_("Waiting"), Tone.WAITING),
    Standing.UNCHECKED: (N_("Unchecked"), Tone.NEUTRAL),
    Standing.OTHER_METHOD: (N_("Other method"), Tone.NEUTRAL),
}


def name_of(comparison: Comparison) -> str:
    return comparison.key if comparison.order_id else comparison.object_id or ""


def _traced_by(comparison: Comparison) -> str:
    """Prefers the order's key, which tells it apart from another order with the same id."""
    return comparison.key if comparison.shop_status else comparison.object_id or comparison.key


def comparison_columns() -> list[Column[ComparisonRow]]:
    def hidden(label: str, field: str) -> Column[ComparisonRow]:
        return Column(label, lambda row: getattr(row.comparison, field), export_only=True)

    return [
        # A payment with no order is listed by its own id, which can be very long.
        Column(_("Order"), lambda row: name_of(row.comparison), prose=True),
        Column(_("Result"), _result),
        Column(_("Shop"), lambda row: row.comparison.shop_status),
        hidden(_("Notified"), "notified_status"),
        Column(_("Provider"), lambda row: _latest_provider_status(row.comparison)),
        Column(_("As of"), lambda row: row.comparison.as_of),
        Column(_("Ordered"), lambda row: _ordered(row.comparison)),
        Column(_("Taken"), lambda row: _taken(row.comparison), export_only=True),
        Column(_("Difference"), _at_stake),
        Column(_("Account"), lambda row: row.account, export_only=not has_shared_orders(desk())),
        hidden(_("When"), "happened_at"),
        hidden(_("Reason"), "reason"),
        hidden(_("Provider's id"), "object_id"),
        hidden(_("Shop data as of"), "shop_as_of"),
        hidden(_("Last notified"), "notified_at"),
        hidden(_("Last answered"), "answered_at"),
    ]


def show_comparison(row: ComparisonRow, sides: Sides) -> None:
    comparison, name = row.comparison, name_of(row.comparison)
    with st.container(border=True):
        st.subheader(plain(f"{name} · {row.account}"), anchor=False)
        for mismatch in row.mismatches:
            tone = Tone.WAITING if mismatch.waiting else Tone.BAD
            kind = Status(word(CASE_KINDS, mismatch.kind), tone)
            st.markdown(f"{badge(kind)} {markdown(mismatch.summary)}")
        if comparison.standing is not Standing.MISMATCHED:
            standing = status(STANDINGS, comparison.standing)
            st.markdown(f"{badge(standing)} {markdown(comparison.reason)}")
        _show_sides(row)
        if states := [*sides.payments, *sides.refunds, *sides.disputes]:
            _show_objects(states, with_accounts=bool(sides.by_account))
        with st.container(horizontal=True):
            link(_("Trace"), Link("trace", ref=_traced_by(comparison)), icon=":material/timeline:")
            for mismatch in row.mismatches[:1]:
                link(_("Exceptions of this kind"), Link("exceptions", kind=mismatch.kind))
            link(_("Close"), here(order=None, of=None), icon=":material/close:")


def _show_sides(row: ComparisonRow) -> None:
    comparison = row.comparison

    def side(said: str | Message | None, seen: datetime | None) -> dict[str, Value]:
        return {_("Status"): said, _("Last seen"): seen}

    shop, notified, provider = st.columns(3)
    with shop:
        st.markdown(f"**{_('Shop')}**")
        booked = {
            _("Ordered"): _ordered(comparison),
            _("Refunded"): money(comparison.refunded, comparison.currency),
            _("Method"): comparison.payment_method,
        }
        facts(side(comparison.shop_status, comparison.shop_as_of) | booked)
    with notified:
        st.markdown(f"**{_('Notifications')}**")
        facts(side(comparison.notified_status, comparison.notified_at))
    with provider:
        st.markdown(f"**{_('Provider')}**")
        held = {
            _("Taken"): _taken(comparison),
            _("Difference"): _at_stake(row),
            _("Refunded"): money(comparison.provider_refunded, comparison.taken_currency),
        }
        facts(side(_answer(comparison.provider_status), comparison.answered_at) | held)


def _show_objects(states: list[ObjectState], *, with_accounts: bool) -> None:
    columns: list[Column[ObjectState]] = [
        Column(_("At the provider"), lambda state: word(KINDS, state.kind)),
        Column(_("Id"), lambda state: state.object_id),
        Column(_("Account"), lambda state: state.account, export_only=not with_accounts),
        Column(_("Status"), lambda state: object_status(state.status, state.phase)),
        Column(_("Amount"), lambda state: state.money),
        Column(_("When"), lambda state: state.happened_at),
    ]
    list_table(
        "attempts", columns, states, empty="", opens=lambda s: Link("trace", ref=s.object_id)
    )


def _result(row: ComparisonRow) -> Status:
    if row.comparison.standing is Standing.MISMATCHED:
        return Status(word(CASE_KINDS, row.mismatches[0].kind), Tone.BAD)
    return status(STANDINGS, row.comparison.standing)


def _latest_provider_status(comparison: Comparison) -> str | None:
    """Returns the status of the last notification or the last inquiry, whichever is newer."""
    notified_at, answered_at = comparison.notified_at, comparison.answered_at
    if notified_at and answered_at and notified_at > answered_at:
        return comparison.notified_status
    return _answer(comparison.provider_status) or comparison.notified_status


def _answer(said: str | None) -> str | None:
    return tr(msg("not found")) if said == NOT_FOUND else said


def _ordered(comparison: Comparison) -> Money | None:
    return money(comparison.amount, comparison.currency)


def _taken(comparison: Comparison) -> Money | None:
    return money(comparison.taken, comparison.taken_currency)


def _at_stake(row: ComparisonRow) -> Money | None:
    return money(row.mismatches[0].amount, row.mismatches[0].currency) if row.mismatches else None
