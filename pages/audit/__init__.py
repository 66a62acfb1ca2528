"""The Audit screen. `page.py` is its script."""
