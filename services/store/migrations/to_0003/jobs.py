"""One `jobs` table takes the due times and leases of five others.

A lease is carried over, as a worker of the earlier version may still be waiting for an answer.
"""

import sqlalchemy as sa
from alembic import op

_INQUIRIES = """
INSERT INTO jobs (queue, account, key, priority, due_at, leased_until, payload, parent)
SELECT 'inquiries', account,
    kind || CASE WHEN by_request THEN ':request:' ELSE ':id:' END || value,
    CASE WHEN claimed THEN 2 ELSE 1 END, due_at, leased_until,
    CASE WHEN for_kind <> kind OR for_key <> value THEN for_kind || ':' || for_key END, run_id
FROM inquiries
"""
_CHECKS = """
INSERT INTO jobs (queue, account, key, due_at, leased_until)
SELECT 'checks', account, id, 0, leased_until FROM runs WHERE step <> 'done'
"""
_PERIODIC = """
INSERT INTO jobs (queue, account, key, due_at, leased_until)
SELECT name, account, '', due_at, leased_until FROM duties
"""
_ONWARD = """
INSERT INTO jobs (queue, account, key, due_at, leased_until, chain, position)
SELECT target, account, id, due_at, leased_until, chain, number
FROM onward WHERE due_at IS NOT NULL
"""
_ACTIONS = """
INSERT INTO jobs (queue, account, key, due_at, leased_until, chain, position, attempts)
SELECT 'actions', account, case_id || ':' || CAST(version AS TEXT), due_at, leased_until,
    case_id, version, attempts
FROM actions WHERE state = 'pending' OR leased_until IS NOT NULL
"""
_RESULTS = """
INSERT INTO periodic_results (account, name, tried_at, succeeded_at, failure, failing_since)
SELECT account, name, tried_at, succeeded_at, failure, failing_since FROM duties
"""


def upgrade() -> None:
    _create_jobs()
    op.create_table(
        "periodic_results",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("tried_at", sa.BigInteger),
        sa.Column("succeeded_at", sa.BigInteger),
        sa.Column("failure", sa.Text),
        sa.Column("failing_since", sa.BigInteger),
        sa.PrimaryKeyConstraint("account", "name", name="pk_periodic_results"),
    )
    for statement in (_INQUIRIES, _CHECKS, _PERIODIC, _ONWARD, _ACTIONS, _RESULTS):
        op.execute(statement)
    op.drop_table("inquiries")
    op.drop_table("duties")
    for index in ("onward_due", "onward_chain", "actions_due", "runs_step"):
        op.drop_index(index)
    moved = {
        "onward": ("due_at", "leased_until"),
        "actions": ("due_at", "leased_until", "attempts"),
        "runs": ("leased_until",),
    }
    for table, columns in moved.items():
        for column in columns:
            op.drop_column(table, column)


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False, server_default=sa.text("1")),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("attempts", sa.Integer, nullable=False, server_default=sa.text("0")),
        sa.Column("payload", sa.Text),
        sa.Column("parent", sa.Text),
        sa.Column("chain", sa.Text),
        sa.Column("position", sa.BigInteger, nullable=False, server_default=sa.text("0")),
        sa.PrimaryKeyConstraint("queue", "account", "key", name="pk_jobs"),
        sa.CheckConstraint("priority BETWEEN 0 AND 2", name="jobs_priority"),
        sqlite_with_rowid=False,
    )
    op.create_index("jobs_due", "jobs", ["queue", "account", "priority", "due_at", "position"])
    for name, columns in {"jobs_parent": ["parent"], "jobs_chain": ["chain", "position"]}.items():
        is_set = sa.text(f"{columns[0]} IS NOT NULL")
        op.create_index(name, "jobs", columns, sqlite_where=is_set, postgresql_where=is_set)
