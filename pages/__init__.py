"""The dashboard: one script for each screen, listed in navigation.py."""
