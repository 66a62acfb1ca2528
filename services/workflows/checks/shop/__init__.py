"""Syncing the orders of an account's shops into the store."""
