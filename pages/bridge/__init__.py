"""The Month close screen. `page.py` is its script."""
