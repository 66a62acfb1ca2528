import pytest

from services.state.chargebacks.board import find_chargebacks


@pytest.fixture
def case(world):
    payment = world.waffo.create_payment("5000", "JPY", order_id="注文-1001")
    world.waffo.create_refund(payment, "1200")
    made = world.waffo.create_chargeback(payment, reason="商品が届かない")
    world.import_orders(world.order("注文-1001", amount="5000", currency="JPY", refunded="1200"))
    world.work()
    return find_chargebacks(world.desk, made.id)[0]
