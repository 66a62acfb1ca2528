"""The Demo screen. `page.py` is its script."""
