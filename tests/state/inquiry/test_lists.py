"""A provider's lists of objects: the first load, what they rule out, and what a check costs."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from services.admin.maintenance.erasing import erase_order
from services.domain.actors import SYSTEM
from services.domain.spans import Spans
from services.providers.stripe import client
from services.providers.stripe.provider import Stripe
from services.state.coverage.lists import load_listed
from services.state.coverage.sources import load_coverage
from services.store.facts.bodies import load_body
from services.store.tables.alerts import alerts
from services.store.tables.facts import bodies
from services.workflows.checks.runs import load_check
from tests.state.inquiry.listing_world import (
    assert_same_as_rebuilt,
    blind,
    bring,
    daily_orders,
    fact_counts,
    load_one_page_of_payments,
    paths,
    pay_daily,
    results,
    run,
    stripe_world,
)
from tests.state.outbox.shops import told
from tests.world import START


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)


def listed(world):
    with world.desk.db.read() as connection:
        return load_listed(connection, "stripe")


def test_a_key_alone_shows_the_mismatches_and_deadlines_of_ninety_days(new_world):
    def history(world):
        stripe = world.stripe
        stripe.create_payment("100.00", "USD", order_id="too old")
        world.later(days=10)
        for name in ("fine", "unbooked"):
            stripe.create_payment("100.00", "USD", order_id=name)
        stripe.create_refund(stripe.create_payment("100.00", "USD", order_id="refunded"))
        stripe.create_payment("100.00", "USD", order_id="declined", decline="insufficient_funds")
        disputed = stripe.create_payment("100.00", "USD", order_id="disputed")
        world.later(days=84)
        stripe.create_dispute(disputed, due_in=timedelta(days=20))
        world.later(days=1)

    world = stripe_world(new_world, url=False, history=history)
    statuses = dict.fromkeys(("fine", "refunded", "declined", "disputed", "invented"), "paid")
    statuses |= {"unbooked": "pending", "abandoned": "pending"}
    placed = START + timedelta(days=10)
    bring(
        world,
        world.order("too old", created_at=START),
        *(world.order(name, status, created_at=placed) for name, status in statuses.items()),
    )
    assert set(results(world).values()) == {"unchecked"}
    assert blind(world) == ["unlisted"]

    world.work()

    assert {row["order_id"]: row["kind"] for row in world.rows("mismatches")} == {
        "unbooked": "paid_not_recorded",
        "refunded": "unexpected_refund",
        "declined": "recorded_not_paid",
        "invented": "recorded_not_paid",
    }
    assert [results(world)[name] for name in ("fine", "abandoned", "too old")] == [
        "matched",
        "matched",
        "unchecked",
    ]
    assert world.one("exceptions", kind="chargeback_due")["order_id"] == "disputed"
    assert (told(world), world.rows("deliveries"), blind(world)) == ([], [], [])
    with world.desk.db.read() as connection:
        assert connection.scalars(select(alerts.c.key)).all() == []
    assert_same_as_rebuilt(world)

    world.reconcile()
    assert results(world)["too old"] == "matched"
    assert told(world) == []


def test_a_deadline_that_is_near_already_alerts_people_and_tells_the_shop_nothing(new_world):
    def history(world):
        payment = world.stripe.create_payment("100.00", "USD")
        world.stripe.create_dispute(payment, due_in=timedelta(days=2))

    world = stripe_world(new_world, url=False, history=history)

    world.work()
    with world.desk.db.read() as connection:
        assert len(connection.scalars(select(alerts.c.key)).all()) == 1
    assert told(world) == []

    run(world, days=1, hours=1)
    assert [type_ for type_, _ in told(world)] == ["chargeback.reminder"]


def test_loading_and_checking_cost_pages_and_add_no_rows_for_old_news(new_world):
    made = []

    def history(world):
        for number in range(12):
            made.append(world.stripe.create_payment("100.00", "USD", order_id=f"o{number}"))
            world.stripe.create_refund(made[-1], amount="10.00")
        retried = world.stripe.create_payment("5.00", "USD", decline="insufficient_funds")
        world.later(minutes=10)
        world.stripe.attempt_payment(retried)

    world = stripe_world(new_world, url=False, history=history)
    paid = {"refunded": "10.00", "created_at": START}
    bring(
        world,
        *(world.order(f"o{n}", transaction_id=p.charge.id, **paid) for n, p in enumerate(made)),
    )
    world.work()
    stored = fact_counts(world)

    run(world, hours=2)
    assert world.reconcile()["matched"] == 12

    assert fact_counts(world) == stored
    assert [path for path in paths(world) if path.endswith("ID")] == []
    assert {row["status"] for row in world.rows("payments")} == {"succeeded"}


@pytest.mark.usefixtures("small_pages")
def test_a_long_list_is_read_in_parts_and_loses_nothing_that_shares_a_second(new_world):
    def history(world):
        for day in range(14):
            for number in range(3):
                world.stripe.create_payment("1.00", "USD", order_id=f"{day}-{number}")
            world.later(days=1)

    world = stripe_world(new_world, url=False, history=history)

    world.work()

    ends = {r.url.params.get("created[lte]") for r in world.stripe.requests}
    assert len(ends) > 2
    assert len(world.rows("payments")) == 42
    assert listed(world).spans("payment") == Spans(
        ((world.clock() - timedelta(91), world.clock()),)
    )


@pytest.mark.usefixtures("small_pages")
@pytest.mark.parametrize("fault", ["500", "html", "cut_off", "down", "429"])
def test_a_list_that_breaks_off_leaves_the_rest_uncovered(new_world, monkeypatch, fault):
    monkeypatch.setattr("services.providers.api.ATTEMPTS", 1)
    monkeypatch.setattr("services.providers.api.MAX_THROTTLED_PAUSE", 0)
    world = stripe_world(new_world, url=False, history=pay_daily(6))
    newest = world.order("recent", created_at=world.clock() - timedelta(hours=1))
    bring(world, *daily_orders(world, 6), world.order("old", created_at=START), newest)
    world.stripe.faults.add(fault, only="charges", after=1)

    world.work()

    assert [row["order_id"] for row in world.rows("mismatches")] == ["recent"]
    assert results(world)["old"] == "unchecked"
    assert listed(world).positions["payment"].newest[0] == START + timedelta(days=4, seconds=1)
    assert blind(world) == ["unlisted"]

    world.stripe.faults.clear()
    run(world, minutes=5)

    assert {row["order_id"] for row in world.rows("mismatches")} == {"recent", "old"}
    assert (len(world.rows("payments")), blind(world)) == (6, [])


@pytest.mark.parametrize("spoil", ["wrong", "expired", "no permission"])
def test_a_key_that_fails_rules_nothing_out(new_world, spoil):
    world = stripe_world(new_world, url=False, history=pay_daily(1))
    bring(world, *daily_orders(world, 2))
    key = world.stripe.key
    key.value, key.expired = "other" if spoil == "wrong" else key.value, spoil == "expired"
    key.permissions.remove("charge_read")

    counts = world.reconcile()

    assert (counts["unchecked"], world.open_cases()) == (2, [])
    assert "could not be read" in str(load_check(world.desk).runs[0].failure)
    assert "unlisted" in blind(world)


def test_a_key_without_subscriptions_does_all_the_rest(new_world):
    world = stripe_world(new_world, url=False, history=pay_daily(1))
    bring(world, *daily_orders(world, 1))
    world.stripe.key.permissions.remove("subscription_read")

    assert world.reconcile()["matched"] == 1
    assert load_check(world.desk).runs[0].failure is None
    assert "permission" in str(listed(world).positions["subscription"].failure)


def test_a_payment_is_not_judged_before_its_refunds_are_loaded(new_world):
    def history(world):
        world.stripe.create_refund(world.stripe.create_payment("100.00", "USD", order_id="1"))
        world.later(days=1)

    world = stripe_world(new_world, url=False, history=history)
    bring(world, world.order("1", "cancelled", created_at=START))
    world.stripe.faults.add("500", only="refunds", times=3)
    world.stripe.faults.add("500", only="balance_transactions")
    world.work()
    assert (results(world), world.open_cases()) == ({"1": "unchecked"}, [])

    run(world, minutes=5)

    assert (results(world), world.open_cases()) == ({"1": "matched"}, [])


@pytest.mark.usefixtures("small_pages")
def test_a_load_that_is_stopped_goes_on_where_it_was(new_world):
    world = stripe_world(new_world, url=False, history=pay_daily(8))

    load_one_page_of_payments(world)
    assert len(world.rows("payments")) == 2
    assert 0 < listed(world).positions["payment"].loaded_share < 0.1

    world.reconfigure()
    world.work()

    assert len(world.rows("payments")) == 8
    assert listed(world).positions["payment"].items_read <= 8 + 2


def test_an_order_that_is_marked_paid_today_is_ruled_out_by_the_events_alone(new_world):
    world = stripe_world(new_world, url=False)
    world.work()
    world.later(minutes=10)
    bring(world, world.order("1", paid_at=world.clock()))
    paths(world)

    run(world, minutes=1)
    assert world.rows("mismatches") == []
    run(world, minutes=20)

    assert world.open_cases() == ["recorded_not_paid"]
    assert set(paths(world)) == {"events"}


@pytest.mark.usefixtures("small_pages")
def test_what_was_ruled_out_stays_so_while_newer_pages_are_half_read(new_world):
    world = stripe_world(new_world, url=False, history=pay_daily(1))
    bring(world, world.order("unpaid", created_at=START))
    world.work()
    pay_daily(4)(world)
    world.stripe.faults.add("html", only="charges", after=1)

    world.work()

    assert len(listed(world).spans("payment").spans) == 2
    assert_same_as_rebuilt(world)
    assert results(world)["unpaid"] == "mismatched"


def test_a_refund_that_only_the_shop_has_is_ruled_out(new_world):
    world = stripe_world(new_world, url=False, history=pay_daily(1))
    refund = {"refunded": "40.00", "refunded_at": START + timedelta(hours=1)}
    bring(world, world.order("o0", created_at=START, **refund))

    world.work()

    assert world.open_cases() == ["refund_not_at_provider"]


def test_a_refund_of_an_older_payment_brings_that_payment(new_world):
    def history(world):
        payment = world.stripe.create_payment("100.00", "USD", order_id="old")
        world.later(days=100)
        world.stripe.create_refund(payment)

    world = stripe_world(new_world, url=False, history=history)

    world.work()

    assert world.one("refunds")["order_id"] == "old"
    assert told(world) == []


def test_balance_transactions_are_a_complete_statement(new_world):
    world = stripe_world(new_world, url=False, history=pay_daily(5))
    world.stripe.create_balance_transaction("-7.00", "USD", reporting_category="fee")
    world.stripe.create_payout()

    world.work()

    with world.desk.db.read() as connection:
        assert load_coverage(connection, "stripe").statements.covers(START, world.clock())
    assert (world.open_cases(), world.rows("imports")) == ([], [])
    assert world.one("settlements")["currency"] == "USD"
    assert_same_as_rebuilt(world)


def test_a_transaction_that_cannot_be_read_leaves_a_hole_and_stops_nothing(new_world):
    def history(world):
        pay_daily(2)(world)
        odd = world.stripe.create_balance_transaction("-7.00", "USD", reporting_category="fee")
        odd.currency = "zzz"
        world.later(days=1)

    world = stripe_world(new_world, url=False, history=history)

    world.work()

    statement, odd_at = listed(world).positions["statement"], START + timedelta(days=2)
    assert statement.unloaded == [(odd_at, odd_at + timedelta(seconds=1) - timedelta.resolution)]
    assert "txn_" in str(statement.failure)


def test_erasing_one_order_spares_the_rest_of_its_page_and_lasts(new_world):
    def history(world):
        for name in ("ann", "bob"):
            world.stripe.create_payment("1.00", "USD", order_id=name, email=f"{name}@example.com")

    def stored():
        with world.desk.db.read() as connection:
            ids = connection.scalars(select(bodies.c.id)).all()
            return b"".join(load_body(connection, world.desk.keyring, i).content for i in ids)

    world = stripe_world(new_world, url=False, history=history)
    world.work()
    assert b"ann@example.com" in stored()

    erase_order(world.desk, SYSTEM, "stripe", "ann")
    world.reconcile()

    assert b"ann@example.com" not in stored()
    assert b"bob@example.com" in stored()


def test_a_newer_parser_reads_listed_objects_and_events_again(new_world, monkeypatch):
    def history(world):
        world.stripe.create_payment("1.00", "USD", metadata={"number": "7"})

    world = stripe_world(new_world, url=False, history=history)
    world.work()
    world.later(minutes=1)
    history(world)
    run(world, minutes=5)
    events = len(world.rows("events"))
    world.stripe.faults.add("down")

    monkeypatch.setattr(Stripe, "parser_version", Stripe.parser_version + 1)
    world.reconfigure(accounts={"stripe": {"order_id_field": "number"}})
    world.derive()

    assert [row["order_id"] for row in world.rows("payments")] == ["7", "7"]
    assert [row["receipts"] for row in world.rows("events")] == [0] * events


def test_what_a_wrong_clock_covered_is_read_again(new_world):
    world = stripe_world(new_world, url=False)
    world.work()
    run(world, days=3)
    world.clock.now = START + timedelta(hours=1)
    world.stripe.create_payment("1.00", "USD")

    world.reconcile()

    assert len(world.rows("payments")) == 1
    assert listed(world).until("payment", START) == world.clock()
