"""Scenarios in which notifications do not get through, each for a different reason."""

from services.demo.history import History, Scenario, ago
from services.demo.imports import store_log
from services.demo.sandbox import Notification
from services.demo.scenarios.staff import decide_open_cases
from services.demo.stage import RETIRED_URL, STAGING_URL
from services.domain.delivery_log import LogRecord
from services.domain.findings import CaseKind

LOG_DAYS = 4


def key_rotation(history: History) -> Scenario:
    """The new key is installed before Waffo stops retrying, so nothing is lost."""
    yield ago(21, hours=6)
    history.market.waffo.rotate_key()
    for hours in (5.5, 4, 3):
        yield ago(21, hours=hours)
        history.market.sell()
    yield ago(21, hours=2)
    history.stage.install_waffos_key()
    yield ago(20)
    history.work()
    reason = "Waffo rotated its key. We added the new one, and the retries arrived."
    decide_open_cases(history.desk, CaseKind.INVALID_SIGNATURE, "resolve", reason)


def outage(history: History) -> Scenario:
    """The outage lasts longer than the retries. Staff correct all but one of the orders."""
    yield ago(13, hours=8)
    history.stage.receiver_stopped()
    for hours in (7.5, 7, 6, 5):
        yield ago(13, hours=hours)
        history.market.sell()
    yield ago(12)
    history.start_receiver()
    yield ago(11.9)
    history.work()
    reason = "Paid during the outage, as the inquiry confirms."
    decide_open_cases(history.desk, CaseKind.PAID_NOT_RECORDED, "update", reason, leave=1)
    history.work()


def misdirected(history: History) -> Scenario:
    waffo = history.market.waffo
    for hours, url in ((70, RETIRED_URL), (40, STAGING_URL), (30, None)):
        yield ago(hours=hours)
        proper, waffo.notify_url = waffo.notify_url, url
        history.market.sell()
        waffo.notify_url = proper


def answered_by_the_home_page(history: History) -> Scenario:
    yield ago(hours=52)
    history.stage.misrouted.append(history.market.sell().payment.id)


def lost_on_the_way(history: History) -> Scenario:
    """The first is in the Portal log, still retrying; the second is newer than the log."""
    for hours in (6, 0.8):
        yield ago(hours=hours)
        history.market.sell(lose=True)
    history.market.transfer(booked="unpaid", lose=True)


def final_lost_after_authorisation(history: History) -> Scenario:
    market = history.market
    yield ago(hours=60)
    sale = market.pay(market.place_order("USD"), "AUTHED_WAITING_CAPTURE")
    yield ago(hours=58)
    market.waffo.advance_payment(sale.payment, lose=True)


def simulated_on_live(history: History) -> Scenario:
    for hours in (33, 2):
        yield ago(hours=hours)
        history.market.sixmm.create_transfer("1000.00", environment="SIMULATED")


def portal_log(history: History) -> Scenario:
    yield ago(hours=2)
    now = history.stage.clock()
    since = now - ago(LOG_DAYS)
    records = [n for n in history.market.waffo.notifications if n.triggered_at >= since]
    store_log(history.desk, "shop", map(_as_logged, records), complete=(since, now))


def _as_logged(notification: Notification) -> LogRecord:
    last = notification.attempts[-1] if notification.attempts else None
    answer = last and f"{last.status or ''} {last.answer}".strip()
    return LogRecord(
        event_type=notification.event,
        object_id=notification.object_id,
        succeeded=notification.delivered,
        triggered_at=notification.triggered_at,
        next_retry_at=notification.next_attempt_at,
        notify_url=notification.url,
        http_response=None if notification.delivered else answer or None,
    )


SCENARIOS = (
    key_rotation,
    outage,
    misdirected,
    answered_by_the_home_page,
    lost_on_the_way,
    final_lost_after_authorisation,
    simulated_on_live,
    portal_log,
)
