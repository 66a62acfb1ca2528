"""The Subscriptions screen. `page.py` is its script."""
