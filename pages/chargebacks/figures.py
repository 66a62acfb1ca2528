"""Shows the chargeback rate, win rate, losses and fees."""

from datetime import timedelta

import streamlit as st

from pages.widgets import Column, _, desk, figure, list_table, period_filter
from services.domain.money import Money
from services.domain.objects import Phase
from services.state.chargebacks.figures import DisputeTotals, chargeback_figures

DEFAULT_DAYS = 90


def _percent(rate: float | None, decimals: int) -> str | None:
    return None if rate is None else f"{rate:.{decimals}%}"


def show_figures(account: str | None) -> None:
    with st.container(width=320):
        period = period_filter(_("Opened (empty: the last {days} days)", days=DEFAULT_DAYS))
    start = period.start or desk().clock() - timedelta(days=DEFAULT_DAYS)
    figures = chargeback_figures(desk(), account, start, period.end)
    overall = figures.overall
    disputes, rate, wins = st.columns(3)
    with disputes:
        figure(_("Chargebacks"), overall.disputes, note=_("{n} open", n=overall.outcomes[None]))
    with rate:
        note = _("of {n} payments known here", n=f"{overall.payments:,}")
        figure(_("Chargeback rate"), _percent(overall.chargeback_rate, 2), note=note)
    with wins:
        won, lost = overall.outcomes[Phase.WON], overall.outcomes[Phase.LOST]
        note = _("{won} won, {lost} lost", won=won, lost=lost)
        figure(_("Win rate"), _percent(overall.win_rate, 0), note=note)
    if figures.left_out:
        st.warning(_("Left out, as unconfirmed or without an amount: {n}", n=figures.left_out))
    if figures.not_chargebacks:
        text = _(
            "Early warnings and prevented disputes: {n}. Only their losses and fees are counted.",
            n=figures.not_chargebacks,
        )
        st.caption(text)
    shared: list[Column[DisputeTotals]] = [
        Column(_("Chargebacks"), lambda tally: tally.disputes),
        Column(_("Win rate"), lambda tally: _percent(tally.win_rate, 0)),
        Column(_("At stake"), lambda tally: Money(tally.at_stake, tally.currency)),
        Column(_("Losses"), lambda tally: Money(tally.losses, tally.currency)),
        Column(_("Fees"), lambda tally: Money(tally.fees, tally.currency)),
    ]
    by_currency: list[Column[DisputeTotals]] = [
        Column(_("Currency"), lambda tally: tally.currency),
        Column(_("Chargeback rate"), lambda tally: _percent(tally.chargeback_rate, 2)),
    ]
    by_reason: Column[DisputeTotals] = Column(_("Reason"), lambda tally: tally.reason, prose=True)
    nothing = _("No chargebacks in this time.")
    st.subheader(_("By currency"), anchor=False)
    st.caption(_("Losses are not refunds. A fee counts in its own currency, once it is decided."))
    list_table("chargebacks_by_currency", by_currency + shared, figures.by_currency, empty=nothing)
    st.subheader(_("By reason"), anchor=False)
    list_table("chargebacks_by_reason", [by_reason, *shared], figures.by_reason, empty=nothing)
