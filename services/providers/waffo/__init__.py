"""Waffo: card payments, refunds, subscriptions, chargebacks and payouts."""
