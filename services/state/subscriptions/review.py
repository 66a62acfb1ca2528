"""The cases and onward events that a subscription's billing calls for."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from services.domain.clock import local_time
from services.domain.findings import CaseKind
from services.domain.objects import Lookup, Phase, Ref
from services.domain.text import Message, msg
from services.state.objects.findings import finding_about
from services.state.outbox import announce
from services.state.passes import Round
from services.state.subscriptions.attempts import may_be_add_on
from services.state.subscriptions.model import Level, Subscription
from services.store.rows import AnyRow, of_account, upsert, where_in
from services.store.tables.subscriptions import dunning_notices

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
        _ask_about_new_charges(round_, subscription)
        _review_dunning(round_, subject, subscription, notices.get(subject.id))


def _review_late_payments(round_: Round, subject: Ref, subscription: Subscription) -> None:
    for payment in subscription.paid_after_cancellation:
        summary = msg("It was paid after subscription {id} had been cancelled", id=subject.id)
        finding = finding_about(payment, CaseKind.PAID_AFTER_CANCELLATION, summary)
        round_.findings.append(replace(finding, subject=subject, cause=payment.object_id))


def _ask_about_new_charges(round_: Round, subscription: Subscription) -> None:
    """After a failed inquiry, the subscription's own schedule asks again."""
    state = subscription.state
    heard = [charge.first_seen_at for charge in subscription.paid if may_be_add_on(state, charge)]
    if heard and (state.asked_at is None or state.asked_at < max(heard)):
        round_.ask(Lookup(*state.ref), max(heard), state.ref)


def _review_dunning(
    round_: Round, subject: Ref, subscription: Subscription, notice: AnyRow | None
) -> None:
    state, arrears, level = subscription.state, subscription.arrears, subscription.level
    if state.phase == Phase.ENDED:
        round_.evidence[subject] = msg("The subscription has ended: {status}", status=state.status)
        return
    if arrears.grows_at:
        round_.wake(subject, arrears.grows_at)
    if state.check_failure and subscription.freshness.lapses_at:
        round_.wake(subject, subscription.freshness.lapses_at)
    announced = notice.dunning if notice else None
    if level:
        checked = _was_checked(round_, subscription)
        finding = finding_about(state, CaseKind.DUNNING_DUE, _summary(round_, subscription), level)
        round_.findings.append(replace(finding, subject=subject, waiting=not checked))
        if checked and subscription.dunning and announced not in {level, Level.CANCEL}:
            _announce(round_, subscription, "subscription.dunning_due", arrears.first_period)
    elif arrears.doubt or state.phase != Phase.ACTIVE or not state.is_sound:
        round_.in_doubt.add(subject)
    elif notice and announced and round_.provider.settings.dunning:
        count = arrears.failed_periods
        round_.evidence[subject] = msg("Unpaid periods in a row are down to {n}", n=count)
        _announce(round_, subscription, "subscription.dunning_cleared", notice.first_period)


def _was_checked(round_: Round, subscription: Subscription) -> bool:
    """Whether an inquiry has been tried since the latest news. If not, it asks for one."""
    state, freshness = subscription.state, subscription.freshness
    news = [subscription.last_notified_at, subscription.arrears.grew_at]
    if freshness.has_lapsed(round_.now):
        news.append(freshness.lapses_at)
    news_at = max(filter(None, news), default=None)
    if news_at is None or (state.asked_at and state.asked_at >= news_at):
        return True
    round_.ask(Lookup(*state.ref), news_at, state.ref)
    return False


def _summary(round_: Round, subscription: Subscription) -> Message:
    freshness, n = subscription.freshness, subscription.arrears.failed_periods
    time = local_time(freshness.as_of, round_.desk.settings.timezone)
    if subscription.level == Level.CANCEL:
        said = msg(
            "Unpaid periods in a row: {n}, as of {time}. The policy says cancel", n=n, time=time
        )
    else:
        said = msg(
            "Unpaid periods in a row: {n}, as of {time}. The policy says suspend", n=n, time=time
        )
    if not freshness.check_failure:
        return said
    return msg(
        "{summary}, but the provider cannot confirm that it is still unpaid: {why}",
        summary=said,
        why=freshness.check_failure,
    )


def _announce(
    round_: Round, subscription: Subscription, type_: str, first_period: int | None
) -> None:
    """The first unpaid period names these arrears, so a restored store gives the same id."""
    state, freshness = subscription.state, subscription.freshness
    data = {
        "id": state.object_id,
        "request_id": state.request_id,
        "status": state.status,
        "dunning": subscription.dunning,
        "failed_periods": subscription.arrears.failed_periods,
        "as_of": freshness.as_of,
        "check_failure": freshness.check_failure and str(freshness.check_failure),
    }
    key = f"{type_} {state.object_id} {subscription.dunning} {first_period}"
    announce(round_, state.ref, type_, data, key, may_recur=True)
    row = {"object_id": state.object_id, "account": round_.account, "first_period": first_period}
    upsert(round_.connection, dunning_notices, [row | {"dunning": subscription.dunning}])
