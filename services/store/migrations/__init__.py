"""The steps from each store format to the next. A released step is never changed.

A step must do the same years later, so it imports almost nothing of the product.
`tests/store/test_released_migrations.py` lists the exceptions, and holds their results fixed.
"""
