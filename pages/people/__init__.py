"""The People screen. `page.py` is its script."""
