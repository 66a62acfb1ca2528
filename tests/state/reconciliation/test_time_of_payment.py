"""What a complete statement says of a paid order when the shop gives no time of payment."""

import pytest

from services.admin.maintenance.verifying import compare_with_rebuild
from tests.state.shared_orders.shops import WALLET, import_wallet_statement


@pytest.fixture
def world(new_world):
    return new_world(accounts=WALLET)


def test_a_statement_from_when_the_order_was_still_unpaid_rules_nothing_out(world):
    created_at = world.clock()
    world.later(days=5)
    world.import_orders(world.order("1", "pending", created_at=created_at), account="wallet")
    import_wallet_statement(world, ("W2", "2"))
    world.later(days=5)
    world.import_orders(world.order("1", created_at=created_at), account="wallet")
    assert (world.one("orders", id="1")["result"], world.open_cases()) == ("unchecked", [])

    world.later(days=4)
    import_wallet_statement(world, ("W2", "2"))
    assert world.open_cases() == ["recorded_not_paid"]
    assert compare_with_rebuild(world.desk) == []
