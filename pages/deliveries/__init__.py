"""The Deliveries screen. `page.py` is its script."""
