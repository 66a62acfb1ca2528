"""Checking with the shop and the providers: on request, and in the background."""
