"""People, sessions, evidence and the audit trail."""


def upgrade() -> None:
    pass
