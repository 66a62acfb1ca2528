"""Every provider and shop platform, by its name in the configuration."""

from services.providers.base import Provider
from services.providers.shop import Shop
from services.providers.sixmm.provider import SixMM
from services.providers.statement.provider import StatementOnly
from services.providers.stripe.provider import Stripe
from services.providers.waffo.provider import Waffo
from services.providers.woocommerce import WooCommerce

PROVIDERS: dict[str, type[Provider]] = {
    "waffo": Waffo,
    "6mm": SixMM,
    "stripe": Stripe,
    "statement": StatementOnly,
}
SHOPS: dict[str, type[Shop]] = {"woocommerce": WooCommerce}
