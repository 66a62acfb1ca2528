"""Imports notifications from the event store that a merchant used before paydesk."""
