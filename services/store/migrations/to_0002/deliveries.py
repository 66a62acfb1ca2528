"""Deliveries and incidents."""


def upgrade() -> None:
    pass
