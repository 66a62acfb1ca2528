"""The Recovery screen. `page.py` is its script."""
