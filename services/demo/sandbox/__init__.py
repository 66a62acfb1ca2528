"""Loopback stand-ins for the providers, written from their documents and apart from the product.

courier = Courier(clock)
waffo = WaffoSandbox(clock, courier=courier, notify_url=receiver_url)
payment = waffo.create_payment("1200", "JPY", order_id="1001")
courier.deliver_due()
with waffo.serve() as api_url:  # or httpx.MockTransport(waffo.handle)
    ...
"""

from services.demo.sandbox.courier import Courier, Notification
from services.demo.sandbox.endpoint import ShopEndpoint
from services.demo.sandbox.sixmm.sandbox import SixmmSandbox
from services.demo.sandbox.stripe.sandbox import StripeSandbox
from services.demo.sandbox.waffo.sandbox import WaffoSandbox
from services.demo.sandbox.woocommerce.sandbox import WooSandbox

__all__ = [
    "Courier",
    "Notification",
    "ShopEndpoint",
    "SixmmSandbox",
    "StripeSandbox",
    "WaffoSandbox",
    "WooSandbox",
]
