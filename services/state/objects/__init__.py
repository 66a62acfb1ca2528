"""Payments, refunds and the rest: their guarded state, from their facts."""
