"""Subscriptions: their periods, and dunning by the account's policy."""
