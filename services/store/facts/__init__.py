"""Storing facts and their bodies, and choosing the facts that still count."""
