"""The Chargebacks screen. `page.py` is its script."""
