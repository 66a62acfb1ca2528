"""Exceptions: the cases that need a person."""
