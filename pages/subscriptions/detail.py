"""Shows one subscription, with its periods and their charge attempts."""

import streamlit as st

from pages.subscriptions.words import PERIOD_STATES, billing_status, retries_are_estimated
from pages.widgets import (
    Column,
    Link,
    Status,
    _,
    badge,
    desk,
    facts,
    format_time,
    here,
    link,
    list_table,
    markdown,
)
from pages.widgets.formats import format_relative
from pages.widgets.vocabulary import object_status, status
from services.domain.billing import ChargeAttempt, Period
from services.state.objects.state import ObjectState
from services.state.subscriptions.queries import SubscriptionDetail

PeriodRow = tuple[Period, ChargeAttempt | None]


def show_subscription(detail: SubscriptionDetail) -> None:
    row, state = detail.row, detail.subscription.state
    st.subheader(_("Subscription {id}", id=row.object_id), anchor=False)
    as_of = detail.subscription.freshness.as_of
    age = _("As of {time} ({age})", time=format_time(as_of), age=format_relative(as_of))
    st.markdown(f"{badge(object_status(row.status, row.phase))} {badge(billing_status(row))} {age}")
    for warning in _warnings(detail):
        st.warning(warning, icon=":material/warning:")
    plan, billing = st.columns(2, gap="medium")
    with plan:
        facts(
            {
                _("Amount"): row.money,
                _("Started"): state.created_at,
                _("End date"): row.ends_at or _("Not given by the provider"),
                _("Reason"): state.reason or state.reason_code,
                _("Account"): row.account,
            }
        )
    with billing:
        facts(
            {
                _("Unpaid periods in a row"): row.failed_periods,
                _("Next period's charge"): row.next_charge_at,
                _("Next charge attempt"): _next_attempt(detail),
                _("Last confirmed by inquiry"): state.answered_at,
            }
        )
    _show_links(detail)
    _show_periods(row.object_id, detail.subscription.periods)
    if detail.subscription.add_ons:
        _show_add_ons(detail.subscription.add_ons)


def _next_attempt(detail: SubscriptionDetail) -> str | None:
    next_at = detail.row.next_attempt_at
    if next_at is None:
        return None
    if not retries_are_estimated(detail.row.account):
        return format_time(next_at)
    if next_at < desk().clock():
        return _("Later than estimated; late is not failed")
    return f"{format_time(next_at)} ({_('estimated')})"


def _warnings(detail: SubscriptionDetail) -> list[str]:
    subscription = detail.subscription
    warnings = [
        _("Payment {id} of {amount} came after the cancellation.", id=p.object_id, amount=p.money)
        for p in subscription.paid_after_cancellation
    ]
    if detail.row.doubt:
        warnings.append(markdown(detail.row.doubt))
    if unbilled := subscription.arrears.unbilled:
        text = _("The provider has stopped billing. Periods passed since: {n}.", n=unbilled)
        warnings.append(text)
    if not subscription.state.is_sound:
        warnings.append(_("The provider has not confirmed it, so there is no dunning."))
    if failure := subscription.state.check_failure:
        warnings.append(_("The last inquiry failed: {why}.", why=failure))
    return warnings


def _show_links(detail: SubscriptionDetail) -> None:
    with st.container(horizontal=True):
        if detail.subscription.level and detail.dunning_case_id:
            link(_("Decide what to do"), Link("exceptions", case=detail.dunning_case_id))
        if old := detail.replaces:
            link(_("Previous plan {id}", id=old), here(subscription=old))
        if new := detail.replaced_by:
            link(_("New plan {id}", id=new), here(subscription=new))
        link(_("Its notifications"), Link("trace", ref=detail.row.object_id))


def _show_periods(subscription_id: str, periods: list[Period]) -> None:
    st.subheader(_("Periods and charge attempts"), anchor=False)
    st.caption(_("These are attempts to charge the customer, not retries of a notification."))
    lines: list[PeriodRow] = []
    for period in reversed(periods):
        lines += [(period, attempt) for attempt in reversed(period.attempts)] or [(period, None)]
    columns: list[Column[PeriodRow]] = [
        Column(_("Period"), lambda line: line[0].number),
        Column(_("Outcome"), lambda line: status(PERIOD_STATES, line[0].state)),
        Column(_("When"), lambda line: line[1].at if line[1] else line[0].changed_at),
        Column(_("Attempt"), lambda line: _status(line[1])),
        Column(_("Failure reason"), lambda line: _reason(line[1]), prose=True),
        Column(_("Known from"), _source),
        Column(
            _("Payment"), lambda line: line[1].payment_id if line[1] else None, export_only=True
        ),
    ]
    if any(period.invoice_id for period in periods):
        counted = _("The provider's own count. It leaves out attempts that a person started.")
        columns[2:2] = [
            Column(_("Attempt count"), lambda line: line[0].attempt_count, help=counted),
            Column(_("Invoice"), lambda line: line[0].invoice_id, export_only=True),
        ]
    list_table(
        "periods",
        columns,
        lines,
        empty=_("No period is known yet."),
        opens=lambda line: Link("trace", ref=line[1].payment_id if line[1] else subscription_id),
    )


def _show_add_ons(add_ons: list[ObjectState]) -> None:
    st.subheader(_("Add-ons"), anchor=False)
    st.caption(_("They are charged beside the plan, and pay no period."))
    columns: list[Column[ObjectState]] = [
        Column(_("Period"), lambda payment: payment.period),
        Column(_("When"), lambda payment: payment.happened_at),
        Column(_("Status"), lambda payment: object_status(payment.status, payment.phase)),
        Column(_("Amount"), lambda payment: payment.money),
        Column(_("Payment"), lambda payment: payment.object_id),
    ]
    list_table(
        "add_ons",
        columns,
        add_ons[::-1],
        empty="",
        opens=lambda payment: Link("trace", ref=payment.object_id),
    )


def _status(attempt: ChargeAttempt | None) -> Status | None:
    return object_status(attempt.status, attempt.phase) if attempt else None


def _reason(attempt: ChargeAttempt | None) -> str | None:
    return (
        (" ".join(filter(None, [attempt.reason_code, attempt.reason])) or None) if attempt else None
    )


def _source(line: PeriodRow) -> str:
    period, attempt = line
    return _("Notification") if (attempt or period).notified else _("Inquiry")
