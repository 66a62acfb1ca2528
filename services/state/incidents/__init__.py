"""Outages: many signs and many deliveries, told as one incident."""
