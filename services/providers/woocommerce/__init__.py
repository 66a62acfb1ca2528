"""WooCommerce: reading a shop's orders through its REST API, and marking one paid."""

from services.providers.woocommerce.shop import WooCommerce

__all__ = ["WooCommerce"]
