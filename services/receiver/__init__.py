"""Receiving notifications: verify, commit, answer."""
