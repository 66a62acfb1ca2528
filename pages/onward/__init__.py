"""The Onward deliveries screen. `page.py` is its script."""
