"""Backups, alerts and inquiries."""


def upgrade() -> None:
    pass
