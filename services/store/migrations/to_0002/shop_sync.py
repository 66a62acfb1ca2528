"""Reading the shop."""


def upgrade() -> None:
    pass
