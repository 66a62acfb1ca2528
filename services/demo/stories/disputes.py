"""Chargebacks, with deadlines from yesterday to next week."""

from services.demo.history import History, Story, ago

NOT_RECEIVED = ("13.1", "Merchandise not received")
FRAUD = ("10.4", "Fraud: card not present")
NOT_AS_DESCRIBED = ("13.3", "商品が説明と異なる")


def open_cases(history: History) -> Story:
    market = history.market
    yield ago(26)
    sales = [market.sell(currency) for currency in ("JPY", "USD", "JPY", "USD", "JPY")]
    cases = (
        (8.5, -ago(hours=14), FRAUD, True),
        (6.4, ago(hours=19), NOT_RECEIVED, True),
        (4.8, ago(2.4), NOT_AS_DESCRIBED, False),
        (2.2, None, FRAUD, True),
        (1.3, ago(9), NOT_RECEIVED, True),
    )
    for sale, (days, time_left, (code, reason), notify) in zip(sales, cases, strict=True):
        yield ago(days)
        deadline = history.present + time_left if time_left else None
        market.waffo.create_chargeback(
            sale.payment, deadline=deadline, reason_code=code, reason=reason, notify=notify
        )


def decided_cases(history: History) -> Story:
    waffo = history.market.waffo
    yield ago(29)
    sales = [history.market.sell(currency) for currency in ("USD", "JPY", "JPY")]
    yield ago(22)
    won, lost, appealed = cases = [waffo.create_chargeback(sale.payment) for sale in sales]
    yield ago(19)
    for case in cases:
        waffo.advance_chargeback(case, "UNDER_REVIEW")
    yield ago(10)
    waffo.advance_chargeback(lost, "CASE_LOST")
    for case in (won, appealed):
        waffo.advance_chargeback(case, "CASE_WON")
    yield ago(5)
    waffo.create_chargeback(appealed.payment, status="UNDER_REVIEW", first_cycle=appealed)


STORIES = (open_cases, decided_cases)
