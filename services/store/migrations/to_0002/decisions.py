"""Cases, decisions and messages to the shop."""


def upgrade() -> None:
    pass
