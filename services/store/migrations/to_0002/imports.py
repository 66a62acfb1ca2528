"""Imports and their withdrawal."""


def upgrade() -> None:
    pass
