"""Backups, restores, erasures, alerts and inquiries."""

import re

import sqlalchemy as sa
from alembic import op

MICROSECONDS_A_DAY = 86_400 * 10**6


def upgrade() -> None:
    _create("store_origin", ["id"], id=sa.Text, place=sa.Text)
    _create("backups", ["began_at"], began_at=sa.BigInteger)
    _create(
        "restores",
        ["account"],
        sa.Column("resumed_at", sa.BigInteger),
        sa.Column("planned_at", sa.BigInteger),
        sa.Column("caught_up_at", sa.BigInteger),
        sa.Column("cut_short_by", sa.Text),
        account=sa.Text,
        lost_from=sa.BigInteger,
        noticed_at=sa.BigInteger,
    )
    _add_failed_inquiries()
    _add_erasures()
    op.add_column("duties", sa.Column("failing_since", sa.BigInteger))
    op.add_column("alert_channels", sa.Column("retry_at", sa.BigInteger))
    op.add_column("unsent_alerts", sa.Column("tried_at", sa.BigInteger))


def _add_failed_inquiries() -> None:
    _create(
        "failed_inquiries",
        ["account", "kind", "value", "by_request"],
        sa.Column("probe_at", sa.BigInteger),
        account=sa.Text,
        kind=sa.Text,
        value=sa.Text,
        by_request=sa.Boolean,
        due_at=sa.BigInteger,
        for_kind=sa.Text,
        for_key=sa.Text,
        retried=sa.Boolean,
    )
    _index_if_set("failed_inquiries_probe", "failed_inquiries", "probe_at")


def _add_erasures() -> None:
    """The audit trail tells what was erased. The worker erases what has been stored again."""
    orders = _create(
        "erased_orders",
        ["account", "order_id"],
        sa.Column("due_at", sa.BigInteger),
        account=sa.Text,
        order_id=sa.Text,
    )
    _index_if_set("erased_orders_due", "erased_orders", "due_at")
    _create(
        "erased_ids",
        ["value", "account", "order_id"],
        value=sa.Text,
        account=sa.Text,
        order_id=sa.Text,
        is_own=sa.Boolean,
    )
    op.create_index("erased_ids_order", "erased_ids", ["order_id"])
    ages = _create("erased_ages", ["before"], before=sa.BigInteger)
    erased, cutoffs = set(), set()
    audited = sa.text("SELECT subject, at FROM audit_entries WHERE action = 'erase'")
    for subject, at in op.get_bind().execute(audited):
        if by_age := re.fullmatch(r"older than (\d+) days", subject):
            cutoffs.add(at - int(by_age[1]) * MICROSECONDS_A_DAY)
        else:
            erased.add(tuple(subject.split(" ", 1)))
    op.bulk_insert(orders, [{"account": a, "order_id": o, "due_at": 0} for a, o in sorted(erased)])
    op.bulk_insert(ages, [{"before": cutoff} for cutoff in sorted(cutoffs)])


def _create(
    name: str, key: list[str], *optional: sa.schema.SchemaItem, **required: type
) -> sa.Table:
    return op.create_table(
        name,
        *(sa.Column(column, type_(), nullable=False) for column, type_ in required.items()),
        *optional,
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
    )


def _index_if_set(name: str, table: str, column: str) -> None:
    is_set = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, [column], sqlite_where=is_set, postgresql_where=is_set)
