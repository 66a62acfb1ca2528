"""Parsed bodies and subscriptions."""


def upgrade() -> None:
    pass
