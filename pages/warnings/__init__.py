"""The Liquidation warnings screen. `page.py` is its script."""
