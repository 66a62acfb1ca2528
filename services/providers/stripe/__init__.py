"""Stripe: payments, refunds, disputes, subscriptions, and the balance that it pays out."""
