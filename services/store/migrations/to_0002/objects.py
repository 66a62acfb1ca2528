"""Objects, statements and closed periods."""


def upgrade() -> None:
    pass
