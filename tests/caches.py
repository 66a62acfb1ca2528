"""Caches that last for the whole test process.

A real paydesk opens one store and keeps it, so it compiles each statement and validates its RSA
key once. Tests open thousands of stores, and would spend a third of their time repeating both.
"""

from functools import cache, partial

from cryptography.hazmat.primitives import serialization
from sqlalchemy import create_engine

from services.store import database


class CompiledStatements(dict):
    """SQLAlchemy's keys begin with the engine's own dialect object. These begin with its name."""

    def get(self, key):
        return super().get((key[0].name, key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, key[1:]), compiled)


def share_between_stores():
    options = {"compiled_cache": CompiledStatements()}
    database.create_engine = partial(create_engine, execution_options=options)
    serialization.load_der_private_key = cache(serialization.load_der_private_key)
