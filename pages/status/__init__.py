"""The Status screen. `page.py` is its script."""
