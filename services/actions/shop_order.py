"""One order, fresh from the shop."""

from services.checks.shop_sync import store_shop_orders
from services.derivation import deriving
from services.desk import Desk
from services.domain.errors import InputError
from services.domain.objects import Ref
from services.domain.orders import OrderRecord
from services.providers.shop import Shop
from services.store.subjects import ORDER


def reread_order(desk: Desk, account: str, order_id: str) -> tuple[Shop, list[OrderRecord]] | None:
    """The state shows it when this returns. None if no connected shop has the order."""
    asked_at = desk.clock()
    found = [(shop, said) for shop in desk.shops_of(account) if (said := shop.read_order(order_id))]
    if not found:
        return None
    if len(found) > 1:
        raise InputError("More than one shop has an order {order}.", order=order_id)
    store_shop_orders(desk, account, {order_id: found[0][1]}, asked_at)
    with deriving(desk, account, Ref(ORDER, order_id)):
        return found[0]
