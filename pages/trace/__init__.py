"""The Trace screen. `page.py` is its script."""
