"""The cases and onward events that a subscription's billing calls for."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from services.domain.findings import CaseKind
from services.domain.objects import Lookup, Phase, Ref
from services.domain.text import Message, msg
from services.objects.findings import finding_about
from services.outbox import announce
from services.providers.billing import Billing
from services.rounds import Round
from services.store.rows import AnyRow, of_account, upsert, where_in
from services.store.tables.subscriptions import dunning_notices
from services.subscriptions.model import Level, Subscription
from services.subscriptions.periods import LATENESS

# A subject of its own, as a payment changes the billing and not the subscription.
BILLING = "billing"


def review_billing(round_: Round, subscriptions: Sequence[Subscription]) -> None:
    query = select(dunning_notices).where(of_account(dunning_notices, round_.account))
    ids = [each.state.object_id for each in subscriptions]
    rows = where_in(round_.connection, query, dunning_notices.c.object_id, ids)
    notices = {row.object_id: row for row in rows}
    for subscription in subscriptions:
        subject = Ref(BILLING, subscription.state.object_id)
        _review_late_payments(round_, subject, subscription)
        _review_dunning(round_, subject, subscription, notices.get(subject.id))


def _review_late_payments(round_: Round, subject: Ref, subscription: Subscription) -> None:
    for payment in subscription.paid_after_cancellation:
        summary = msg("It was paid after subscription {id} had been cancelled", id=subject.id)
        finding = finding_about(payment, CaseKind.PAID_AFTER_CANCELLATION, summary)
        round_.findings.append(replace(finding, subject=subject, cause=payment.object_id))


def _review_dunning(
    round_: Round, subject: Ref, subscription: Subscription, notice: AnyRow | None
) -> None:
    state, arrears, level = subscription.state, subscription.arrears, subscription.dunning
    if state.phase == Phase.ENDED:
        round_.evidence[subject] = msg("The subscription has ended: {status}", status=state.status)
        return
    if arrears.grows_at:
        round_.wake(subject, arrears.grows_at)
    announced = notice.dunning if notice else None
    if level:
        checked = _was_checked(round_, subscription)
        stale = _is_stale(round_, subscription)
        summary = _summary(level, arrears.failed_periods, stale=stale)
        finding = finding_about(state, CaseKind.DUNNING_DUE, summary, level)
        round_.findings.append(replace(finding, subject=subject, waiting=not checked))
        if checked and not stale and announced not in {level, Level.CANCEL}:
            _announce(round_, subscription, notice, "subscription.dunning_due")
    elif arrears.doubt or state.phase != Phase.ACTIVE or not state.is_sound:
        round_.in_doubt.add(subject)
    elif announced and round_.provider.settings.dunning:
        count = arrears.failed_periods
        round_.evidence[subject] = msg("Unpaid periods in a row are down to {n}", n=count)
        _announce(round_, subscription, notice, "subscription.dunning_cleared")


def _was_checked(round_: Round, subscription: Subscription) -> bool:
    """Whether an inquiry has been tried since the latest news. If not, it asks for one."""
    state = subscription.state
    news = filter(None, [subscription.last_notified_at, subscription.arrears.grew_at])
    news_at = max(news, default=None)
    if news_at is None or (state.asked_at and state.asked_at >= news_at):
        return True
    round_.ask(Lookup(*state.ref), news_at, state.ref)
    return False


def _is_stale(round_: Round, subscription: Subscription) -> bool:
    """A charge has come due since paydesk last heard anything, so it may have been paid."""
    state, grew_at = subscription.state, subscription.arrears.grew_at
    heard_at = max(
        filter(None, [subscription.last_notified_at, state.answered_at, state.first_seen_at])
    )
    if grew_at:
        return heard_at < grew_at
    cycle = round_.provider.part(Billing).cycle(state)
    due_at = state.due_at or (heard_at + cycle if cycle else heard_at + LATENESS)
    return bool(heard_at < due_at < round_.now or due_at <= heard_at < round_.now - LATENESS)


def _summary(level: Level, failed_periods: int, *, stale: bool) -> Message:
    if level == Level.CANCEL:
        summary = msg("Unpaid periods in a row: {n}. The policy says cancel", n=failed_periods)
    else:
        summary = msg("Unpaid periods in a row: {n}. The policy says suspend", n=failed_periods)
    if not stale:
        return summary
    return msg(
        "{summary}, but the provider cannot confirm that it is still unpaid", summary=summary
    )


def _announce(round_: Round, subscription: Subscription, notice: AnyRow | None, type_: str) -> None:
    state, number = subscription.state, notice.number + 1 if notice else 1
    data = {
        "id": state.object_id,
        "request_id": state.request_id,
        "status": state.status,
        "dunning": subscription.dunning,
        "failed_periods": subscription.arrears.failed_periods,
    }
    announce(round_, state.ref, type_, data, f"dunning {number} {state.object_id}")
    row = {"object_id": state.object_id, "account": round_.account, "number": number}
    upsert(round_.connection, dunning_notices, [row | {"dunning": subscription.dunning}])
