"""Shared orders come out the same in any order of arrival, and with several workers."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import pytest
from sqlalchemy import select

from services.admin.maintenance.verifying import compare_with_rebuild
from services.demo.imports import store_orders
from services.domain.errors import StoreUnavailable
from services.state.projection import catch_up, derive_next
from services.store.dirty import lock_account
from services.store.tables.comparisons import (
    comparison_counts,
    comparisons,
    differences,
    mismatches,
)
from services.store.tables.onward import onward
from tests.state.reconciliation.stories import ALL_TIME
from tests.state.shared_orders.shops import (
    WALLET,
    import_for_both,
    import_wallet_statement,
    with_other_account,
)

ORDERS = 25


def happenings(world, seed):
    """Random orders and payments. Returns a function for each fact, which makes it arrive."""
    random, records, wallet = Random(seed), [], []
    providers = {"shop": world.waffo, "other": world.other}
    for id_ in map(str, range(ORDERS)):
        references = [None]
        for _ in range(random.randrange(4)):
            world.later(minutes=1)
            provider = random.choice([world.waffo, world.other])
            amount = random.choice(["100.00", "100.00", "50.00"])
            status = random.choice(["PAY_SUCCESS", "PAY_SUCCESS", "ORDER_CLOSE"])
            named = id_ if random.random() < 0.9 else f"lost-{id_}"
            payment = provider.create_payment(
                amount, "USD", order_id=named, status=status, lose=True
            )
            references.append(payment.id)
            if status == "PAY_SUCCESS" and random.random() < 0.3:
                random.choice([provider.create_refund, provider.create_chargeback])(
                    payment, lose=True
                )
        if random.random() < 0.2:
            wallet.append((f"W{id_}", id_))
        said = {
            "status": random.choice(["paid", "paid", "pending", "cancelled"]),
            "payment_method": random.choice([None, "waffo", "paypal", "bacs"]),
            "transaction_id": random.choice(references),
        }
        records.append(world.order(id_, refunded="0", **said))
    world.later(days=4)
    store = partial(store_orders, world.desk)
    return [
        partial(store, "shop", records[::2], shared_with=["other"]),
        partial(store, "wallet", records[1::2], shared_with=["other"], complete=ALL_TIME),
        partial(import_wallet_statement, world, *wallet),
        *(
            partial(world.post, notification.body, account, signer=provider)
            for account, provider in providers.items()
            for notification in provider.notifications
        ),
    ]


def outcome(world):
    with world.desk.db.read() as connection:
        tables = (comparisons, mismatches, differences, comparison_counts)
        rows = [sorted(map(str, connection.execute(select(table)))) for table in tables]
    found = {(row["order_id"], row["kind"]) for row in world.rows("mismatches")}
    opened = Counter(
        (row["order_id"], row["kind"]) for row in world.rows("exceptions", state="open")
    )
    assert {"double_payment", "amount_mismatch"} <= {kind for _, kind in found}
    assert found <= opened.keys()
    assert all(n == 1 for (_, kind), n in opened.items() if kind == "double_payment")
    assert len(world.rows("orders")) == ORDERS
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(new_world, seed):
    outcomes = []
    for shuffling in range(2):
        # The connected shop makes `shop` the lead, whichever file comes first.
        world = with_other_account(new_world(with_shop=True), accounts=WALLET)
        facts, random = happenings(world, seed), Random(f"{seed} {shuffling}")
        for arrive in random.sample(facts, len(facts)):
            arrive()
            if shuffling and random.random() < 0.5:
                derive_next(world.desk, random.choice(list(world.desk.accounts.values())))
        catch_up(world.desk)
        outcomes.append(outcome(world))
    assert outcomes[0] == outcomes[1]
    assert compare_with_rebuild(world.desk) == []


def test_workers_at_two_accounts_tell_the_shop_of_one_payment_for_each_order(world):
    ids = [str(number) for number in range(ORDERS)]
    import_for_both(world, *(world.order(id_, "pending") for id_ in ids))
    providers = {"shop": world.waffo, "other": world.other}
    for provider in providers.values():
        for id_ in ids:
            provider.create_payment("100.00", "USD", order_id=id_, lose=True)

    def receive_and_derive(account):
        for notification in providers[account].notifications:
            world.post(notification.body, account, signer=providers[account])
            derive_next(world.desk, world.desk.account(account))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(receive_and_derive, providers))
    world.later(hours=1)
    catch_up(world.desk)
    with world.desk.db.read() as connection:
        assert sorted(connection.scalars(select(onward.c.order_id))) == sorted(ids)
    assert Counter(world.open_cases()) == {"double_payment": ORDERS, "paid_not_recorded": ORDERS}
    assert compare_with_rebuild(world.desk) == []


def test_an_accounts_lock_covers_those_that_share_its_orders_and_no_other(world):
    if world.desk.db.is_sqlite:
        pytest.skip("SQLite has one lock for all writers.")
    import_for_both(world, world.order("1001"))

    def lock(account):
        with world.desk.db.write(lock_wait=0.1) as connection:
            lock_account(connection, account)

    with world.desk.db.write() as held:
        lock_account(held, "shop")
        lock("funds")
        with pytest.raises(StoreUnavailable):
            lock("other")
