"""Chargebacks and their evidence deadlines."""
