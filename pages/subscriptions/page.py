"""The Subscriptions screen: whose charges fail, and who is due for dunning."""

import streamlit as st

from pages.subscriptions.detail import show_subscription
from pages.subscriptions.words import STANDINGS, age_of, billing_status, retries_are_estimated
from pages.widgets import (
    Column,
    _,
    account_filter,
    choice_filter,
    desk,
    figure,
    here,
    link,
    paged_table,
    text_filter,
    watch_for_new_data,
)
from pages.widgets.tones import Tone
from pages.widgets.vocabulary import object_status, options, status
from services.domain.text import storable
from services.state.subscriptions.model import BillingStanding, SubscriptionRow
from services.state.subscriptions.queries import (
    SubscriptionFilter,
    count_by_standing,
    count_failed_checks,
    count_subscriptions,
    find_subscriptions,
    list_subscriptions,
)

HEADLINES = (
    BillingStanding.DUNNING,
    BillingStanding.UNPAID,
    BillingStanding.RETRYING,
    BillingStanding.ACTIVE,
    BillingStanding.ENDED,
)


def show_counts(account: str | None) -> None:
    counts = count_by_standing(desk(), account)
    failed = count_failed_checks(desk(), account)
    for column, standing in zip(st.columns(len(HEADLINES)), HEADLINES, strict=True):
        shown, number = status(STANDINGS, standing), counts[standing]
        hint = _("A change of plan does not count.") if standing == BillingStanding.ENDED else None
        rows = here(standing=standing, id=None, subscriptions_page=None) if number else None
        with column:
            tone = shown.tone if number and not (failed and shown.tone is Tone.GOOD) else None
            figure(shown.word, number, rows, tone=tone, help=hint)
    if failed:
        text = _(
            "Subscriptions whose last check failed: {n}. They may have changed since.", n=failed
        )
        st.warning(text, icon=":material/warning:")
    if unclear := counts[BillingStanding.UNCLEAR]:
        link(
            _("Unclear until the provider answers: {n}", n=unclear),
            here(standing=BillingStanding.UNCLEAR),
        )
    if not any(provider.settings.dunning for provider in desk().accounts.values()):
        st.caption(_("Dunning is off: no account has a `dunning` policy."))


def next_attempt_columns(account: str | None) -> list[Column[SubscriptionRow]]:
    """Estimates and the provider's own word each have a column, where an account has them."""
    kinds = {
        provider.billing.estimates_retries
        for name, provider in desk().accounts.items()
        if provider.billing and account in {None, name}
    }
    stated: Column[SubscriptionRow] = Column(
        _("Next attempt"),
        lambda row: None if retries_are_estimated(row.account) else row.next_attempt_at,
        help=_("As the provider has scheduled it."),
    )
    estimated: Column[SubscriptionRow] = Column(
        _("Next attempt (estimated)"),
        lambda row: row.next_attempt_at if retries_are_estimated(row.account) else None,
        help=_("Estimated from your contract's terms in `charge_terms`."),
        # Both columns do not fit the screen. Choosing the account shows this one.
        export_only=len(kinds) > 1,
    )
    return [estimated if is_estimate else stated for is_estimate in sorted(kinds)]


def show_all() -> None:
    counts = st.container()
    with st.container(horizontal=True):
        wanted_id = text_filter(_("Subscription id"), "id")
        standing = choice_filter(_("Billing"), "standing", options(STANDINGS))
        account = account_filter()
    with counts:
        show_counts(account)
    wanted = SubscriptionFilter(account, BillingStanding(standing) if standing else None, wanted_id)
    columns: list[Column[SubscriptionRow]] = [
        Column(_("Subscription"), lambda row: row.object_id),
        Column(_("Status"), lambda row: object_status(row.status, row.phase)),
        Column(_("Billing"), billing_status),
        Column(_("As of"), age_of, help=_("The provider's latest word on it")),
        Column(_("Amount"), lambda row: row.money),
        Column(_("Period"), lambda row: row.period, export_only=True),
        Column(_("Unpaid"), lambda row: row.failed_periods, help=_("Unpaid periods in a row")),
        *next_attempt_columns(account),
        Column(_("Next period's charge"), lambda row: row.next_charge_at, export_only=True),
        Column(_("Latest word"), lambda row: row.as_of, export_only=True),
        Column(_("Failed check"), lambda row: row.check_failure, export_only=True),
        Column(_("Started"), lambda row: row.started_at, export_only=True),
        Column(_("End date"), lambda row: row.ends_at, export_only=True),
        Column(_("Account"), lambda row: row.account, export_only=True),
    ]
    paged_table(
        "subscriptions",
        columns,
        lambda page: list_subscriptions(desk(), wanted, page),
        count_subscriptions(desk(), wanted),
        empty=_("No subscriptions match."),
        opens=lambda row: here(subscription=row.object_id),
    )


def show_one(subscription_id: str) -> None:
    back = here(subscription=None, periods_page=None)
    link(_("All subscriptions"), back, icon=":material/arrow_back:")
    found = find_subscriptions(desk(), subscription_id)
    if not found:
        st.info(_("There is no subscription {id}.", id=subscription_id[:80]))
        return
    chosen = account_filter([each.row.account for each in found]) if len(found) > 1 else None
    show_subscription(next((each for each in found if each.row.account == chosen), found[0]))


watch_for_new_data(
    lambda: count_subscriptions(desk(), SubscriptionFilter(standing=BillingStanding.DUNNING))
)
if opened := st.query_params.get("subscription", "").strip():
    show_one(storable(opened))
else:
    show_all()
