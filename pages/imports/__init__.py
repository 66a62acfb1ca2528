"""The Imports screen. `page.py` is its script."""
