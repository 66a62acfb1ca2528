"""Whatever a provider sends or answers is applied, kept unparsed or "could not check"."""

import json
from datetime import timedelta
from functools import reduce
from operator import getitem

import httpx
import pytest
import stamina
from hypothesis import given, settings
from hypothesis import strategies as st

from services.domain.errors import CouldNotCheck
from services.domain.objects import Lookup
from services.domain.provenance import InquiryOutcome
from services.workflows.checks.direct import inquire_now
from services.workflows.checks.shop.sync import _sync

TRAPS = (
    *("", "\x00", "a\ud800", "NaN", "-Infinity", "1e999999", "1E-999999", "-1", "²", "٣", "1_0"),
    *("9" * 20, "9" * 200, "9" * 5000, "0." + "1" * 100, "{x}", "%s", "{", "[]", "[" * 3000),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2999-12-31T23:59:59Z", "13/0000"),
    *(2**31, 2**63, -(10**30), 1e308, float("nan"), None, True, [], {}, [[]], {"a": {}}, [None]),
)
VALUES = st.sampled_from(TRAPS) | st.text(st.characters(), max_size=8) | st.integers()


def paths_in(value, path=()):
    children = enumerate(value) if isinstance(value, list) else ()
    for key, child in value.items() if isinstance(value, dict) else children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def spoiled(draw, body):
    """The genuine body with a few of its fields replaced."""
    document = json.loads(body)
    for _ in range(draw(st.integers(1, 4))):
        *parents, last = draw(st.sampled_from(list(paths_in(document))))
        reduce(getitem, parents, document)[last] = json.loads(json.dumps(draw(VALUES)))
    return json.dumps(document).encode()


@pytest.fixture
def lookups(world):
    """One of everything at both providers."""
    waffo, sixmm = world.waffo, world.sixmm
    payment, subscription, transfer = (
        waffo.create_payment(),
        waffo.create_subscription(),
        sixmm.create_transfer(),
    )
    waffo.renew(subscription, "ORDER_CLOSE")
    waffo.change_plan(waffo.create_subscription(), "20.00")
    waffo.create_token()
    sixmm.reverse(transfer)
    sixmm.warn_of_liquidation()
    return [
        ("shop", Lookup("payment", payment.id)),
        ("shop", Lookup("payment", payment.request_id, True)),
        ("shop", Lookup("refund", waffo.create_refund(payment, "1.00").id)),
        ("shop", Lookup("chargeback", waffo.create_chargeback(payment).id)),
        ("shop", Lookup("subscription", subscription.id)),
        ("shop", Lookup("payout", waffo.create_payout().id)),
        ("funds", Lookup("transfer", transfer.order_no)),
    ]


def test_any_signed_notification_is_answered_for_good_and_breaks_nothing(world, lookups, caplog):
    @settings(max_examples=300)
    @given(st.data())
    def check(data):
        notification = data.draw(st.sampled_from(world.courier.notifications))
        account = "shop" if notification.sender is world.waffo else "funds"
        body = spoiled(data.draw, notification.body)
        # A new id, or it would be a duplicate and never be applied.
        fresh = f"{notification.object_id}{len(posted)}"
        posted.append(body.replace(notification.object_id.encode(), fresh.encode()))
        assert world.post(posted[-1], account).status in {200, 401, 409}

    posted = []
    check()
    world.derive()
    assert world.rows("payments")
    assert "processing_error" not in world.open_cases()
    assert not caplog.records


def test_any_bytes_are_kept_if_signed_and_refused_if_not(world):
    @given(st.binary(max_size=50), st.sampled_from(["shop", "funds"]), st.text(max_size=20))
    def check(body, account, forged):
        assert world.post(body, account).status in {200, 401}
        headers = dict.fromkeys(world.desk.account(account).webhooks.signature_headers, forged)
        assert world.inbox.receive(account, headers, body).status == 401

    check()


def test_any_answer_is_believed_or_could_not_check(world, lookups, monkeypatch, caplog):
    outcomes, route = set(), world._route

    @settings(max_examples=80)
    @given(st.data())
    def check(data):
        def answer_badly(request):
            body = spoiled(data.draw, route(request).content)
            return httpx.Response(200, headers=world.waffo.headers_for(body), content=body)

        monkeypatch.setattr(world.desk.http._transport, "handler", answer_badly)
        world.clock.advance(timedelta(seconds=1))
        outcomes.add(inquire_now(world.desk, *data.draw(st.sampled_from(lookups))).outcome)

    with stamina.set_testing(True):
        check()
    assert outcomes == {InquiryOutcome.FOUND, InquiryOutcome.UNCHECKED}
    assert not caplog.records


def test_any_page_of_orders_is_synced_or_could_not_check(new_world, monkeypatch):
    world = new_world(with_shop=True)
    order = world.woo.create_order(status="completed", transaction_id="A1", payment_request_id="r")
    world.woo.refund_order(order, "1.00")
    outcomes, route = set(), world._route

    @settings(max_examples=80)
    @given(st.data())
    def check(data):
        def answer_badly(request):
            genuine = route(request)
            body = spoiled(data.draw, genuine.content) if genuine.json() else genuine.content
            headers = {n: v for n, v in genuine.headers.items() if n != "content-length"}
            return httpx.Response(200, headers=headers, content=body)

        monkeypatch.setattr(world.desk.http._transport, "handler", answer_badly)
        world.clock.advance(timedelta(seconds=1))
        try:
            _sync(world.desk, "shop", None)
            outcomes.add("synced")
        except CouldNotCheck:
            outcomes.add("could not check")

    with stamina.set_testing(True):
        check()
    world.derive()
    assert outcomes == {"synced", "could not check"}
    assert "processing_error" not in world.open_cases()
