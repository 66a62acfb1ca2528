"""The stand-in for a WooCommerce shop."""
