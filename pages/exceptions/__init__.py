"""The Exceptions screen. `page.py` is its script."""
