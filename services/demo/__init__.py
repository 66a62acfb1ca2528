"""The demo: a real paydesk with a temporary store, a fictional shop and stand-in providers."""
