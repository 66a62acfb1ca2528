"""The Overview screen. `page.py` is its script."""
