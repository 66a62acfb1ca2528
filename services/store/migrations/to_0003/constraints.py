"""Foreign keys and checks on the small tables.

They hold for rows that are written from now on. Existing rows are not tested, so that a store
which someone has edited still upgrades, and keeps its rows for `paydesk verify` to judge.
PostgreSQL adds each constraint as NOT VALID. SQLite has to copy the table, which `prepare_store`
lets it do with constraints off.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from alembic import op

from services.store.migrations.triggers import make_append_only


@dataclass(frozen=True)
class _Constraints:
    # The parent table, the columns that refer to it, and the parent's key.
    foreign_key: tuple[str, list[str], list[str]] | None = None
    checks: Mapping[str, str] = field(default_factory=dict)
    append_only: bool = False


_TO_CASE = ("cases", ["case_id"], ["id"])
_TO_BATCH = ("batches", ["batch_id"], ["id"])
_TABLES = {
    "cases": _Constraints(
        checks={
            "known_state": "state IN ('open', 'escalated', 'awaiting', 'resolved')",
            "version_from_1": "version >= 1",
            "amount_has_currency": "amount IS NULL OR currency IS NOT NULL",
            "wait_has_end": "(awaits IS NULL) = (awaiting_until IS NULL)",
        }
    ),
    "case_history": _Constraints(_TO_CASE, append_only=True),
    "decisions": _Constraints(
        _TO_CASE, {"has_reason": "reason <> ''", "has_author": "\"by\" <> ''"}, append_only=True
    ),
    "releases": _Constraints(_TO_CASE),
    "actions": _Constraints(
        _TO_CASE, {"known_state": "state IN ('pending', 'done', 'failed', 'withdrawn')"}
    ),
    "closes": _Constraints(
        checks={"period_in_order": "period_from < period_to", "has_author": "\"by\" <> ''"},
        append_only=True,
    ),
    "withdrawals": _Constraints(_TO_BATCH, {"has_reason": "reason <> ''"}, append_only=True),
    "import_mappings": _Constraints(_TO_BATCH, append_only=True),
    "clock_corrections": _Constraints(_TO_BATCH, append_only=True),
    "granted_roles": _Constraints(
        checks={"known_role": "role IN ('viewer', 'support', 'finance', 'admin')"}
    ),
    "audit_head": _Constraints(checks={"one_row": "id = 1"}),
    "unsent_alerts": _Constraints(("alerts", ["account", "key"], ["account", "key"])),
    "onward_targets": _Constraints(
        checks={
            "known_target": "target IN ('relay', 'events')",
            "known_mode": "mode IN ('front', 'beside')",
        }
    ),
}


def upgrade() -> None:
    for name, added in _TABLES.items():
        with op.batch_alter_table(name) as table:
            if added.foreign_key:
                key_name = f"fk_{name}_{added.foreign_key[0]}"
                table.create_foreign_key(key_name, *added.foreign_key, postgresql_not_valid=True)
            for what, sql in added.checks.items():
                table.create_check_constraint(f"{name}_{what}", sql, postgresql_not_valid=True)
        # The copy of a SQLite table lacks the original's triggers.
        if added.append_only and op.get_bind().dialect.name == "sqlite":
            make_append_only(name)
