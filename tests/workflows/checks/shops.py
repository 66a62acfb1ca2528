"""Connected shops, and sales in them."""

from services.demo.sandbox import WooSandbox


def sync(world, **after):
    world.later(**after or {"minutes": 20})
    world.work()


def sell(world, total="100.00", *, shop=None, named=None, **more):
    """A completed order and its payment. `named` is the id that the checkout tells Waffo."""
    shop = shop or world.woo
    order = shop.create_order(total, **more)
    payment = world.waffo.create_payment(total, order_id=named or str(order.id))
    shop.update_order(order, "completed", transaction_id=payment.id)
    return order, payment


def results(world):
    return sorted((row["id"], row["result"]) for row in world.rows("orders"))


def add_shop(world, name="outlet"):
    """One more shop on the account `shop`."""
    shop, route = WooSandbox(world.clock), world._route
    host = f"{name}.test"
    world._route = lambda request: (shop.handle if request.url.host == host else route)(request)
    world.reconfigure(shops={name: world.config["shops"]["store"] | {"url": f"https://{host}"}})
    return shop
