"""The Reconciliation screen. `page.py` is its script."""
