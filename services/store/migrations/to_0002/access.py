"""People, sign-ins, and seals over what the first format left unsealed.

This part runs last: a later change to a sealed row would show as a forgery.
"""

import json
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import context, op

from services.store.seals import SEALED, owners_in, seal_as_found


def upgrade() -> None:
    op.create_table(
        "granted_roles",
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("configured_role", sa.Text),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("seal", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("person", name="pk_granted_roles"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("issued_at", sa.BigInteger, nullable=False),
        sa.Column("ended", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sign_ins"),
    )
    op.create_index("sign_ins_person", "sign_ins", ["person"])
    op.create_table(
        "record_seals",
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("seal", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("table_name", "owner", name="pk_record_seals"),
    )
    _seal_records(op.get_bind())


def _seal_records(connection: sa.Connection) -> None:
    """What the audit trail contradicts stays unsealed, so that the upgrade hides no forgery."""
    forged = {
        "decisions": set(_forged_decisions(connection)),
        "closes": set(_forged_closes(connection)),
    }
    for name in SEALED:
        for owners in list(owners_in(connection, name)):
            genuine = set(owners) - forged.get(name, set())
            seal_as_found(context.config.attributes["keyring"], connection, name, genuine)


def _forged_decisions(connection: sa.Connection) -> Iterator[str]:
    audited = {
        (subject, said.get("version"), said.get("decision"), said.get("reason"), by, proof)
        for subject, by, proof, said in _entries(connection, "decision")
    }
    query = sa.text('SELECT case_id, version, action, reason, "by", proof FROM decisions')
    stored = {tuple(map(str, row)) for row in connection.execute(query)}
    return (decision[0] for decision in stored ^ audited)


def _forged_closes(connection: sa.Connection) -> Iterator[str]:
    audited = {
        (said.get("close"), subject, by.strip(), proof, said.get("waiver"))
        for subject, by, proof, said in _entries(connection, "close")
    }
    query = sa.text('SELECT id, account, "by", proof, waiver FROM closes')
    return (row.id for row in connection.execute(query) if tuple(row) not in audited)


def _entries(
    connection: sa.Connection, action: str
) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    query = sa.text('SELECT subject, "by", proof, details FROM audit_entries WHERE action = :it')
    for subject, by, proof, details in connection.execute(query, {"it": action}):
        yield subject, by, proof, json.loads(details or "{}")
