"""The table that every screen uses. `paging.py` is the entry point."""
