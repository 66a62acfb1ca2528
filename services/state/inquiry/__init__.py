"""Asking providers, and recording what they answer."""
