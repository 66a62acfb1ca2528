"""Noticing breaks in the store's timeline: downtime, a clock set back, a restore."""
