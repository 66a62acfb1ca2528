"""Cases, decisions and messages to the shop."""

import json
from collections.abc import Iterator
from decimal import Decimal
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

_CASES_PER_PAYMENT = ("amount_mismatch", "currency_mismatch", "user_mismatch")
_HOLDING_CASES = (*_CASES_PER_PAYMENT, "double_payment", "paid_not_recorded")


def upgrade() -> None:
    _create_tables()
    op.add_column("cases", sa.Column("facts_at_upgrade", sa.Text))
    _widen_changes()
    _note_targets_in_force()
    _carry_cases_over()
    _note_holds()
    _note_releases()
    _run("ALTER TABLE changes DROP COLUMN after_decision")


def _widen_changes() -> None:
    op.add_column("changes", sa.Column("order_id", sa.Text))
    op.add_column("changes", sa.Column("compared", sa.Boolean))
    op.add_column("changes", sa.Column("subscription_id", sa.Text))
    _run(
        "UPDATE changes SET subscription_id = (SELECT subscription_id FROM objects WHERE "
        "objects.object_id = changes.object_id AND objects.kind = changes.kind "
        "AND objects.account = changes.account) WHERE kind = 'payment'"
    )
    is_set = sa.text("subscription_id IS NOT NULL")
    op.create_index(
        "changes_subscription",
        "changes",
        ["subscription_id"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    # The key of a payment without an order has a tab in it.
    _run("UPDATE changes SET order_id = comparison WHERE comparison NOT LIKE :tab", tab="%\t%")
    _run(
        "UPDATE changes SET compared = TRUE "
        "WHERE told_step = 'succeeded' OR held_for <> 'double_payment'"
    )


def _run(statement: str, **values: object) -> sa.CursorResult[*tuple[Any, ...]]:
    return op.get_bind().execute(sa.text(statement), values)


def _create_tables() -> None:
    def keys(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.Text, primary_key=True) for name in names]

    def texts(*names: str) -> list[sa.Column[str]]:
        return [sa.Column(name, sa.Text, nullable=False) for name in names]

    since = sa.Column("listening_since", sa.BigInteger)
    op.create_table("onward_targets", *keys("account", "target"), *texts("mode"), since)
    payment_and_case = ("object_id", "kind", "account", "case_id")
    subject = texts("case_kind", "subject_kind", "subject_key")
    op.create_table("holds", *keys(*payment_and_case), *subject)
    op.create_index("holds_subject", "holds", ["subject_key"])
    released = sa.Column("released", sa.Boolean, nullable=False)
    op.create_table("releases", *keys(*payment_and_case), released)
    op.create_index("releases_case", "releases", ["case_id"])


def _note_targets_in_force() -> None:
    """Format 0001 does not say. A target that has had messages is taken to be in force."""
    _run(
        "INSERT INTO onward_targets (account, target, mode) "
        "SELECT account, target, 'front' FROM onward_totals WHERE messages > 0"
    )
    # Unless the account has stopped relaying since its last message.
    _run(
        "DELETE FROM onward_targets WHERE target = 'relay' AND (SELECT max(queued_at) FROM onward "
        "WHERE onward.account = onward_targets.account AND onward.target = 'relay') < "
        '(SELECT "after" FROM relay_starts WHERE relay_starts.account = onward_targets.account)'
    )


def _carry_cases_over() -> None:
    """A fingerprint was the summary's text, and is now its values."""
    for case in _run("SELECT * FROM cases WHERE present").all():
        summary, fingerprint = json.loads(case.summary), case.fingerprint
        if fingerprint == _text_of(summary):
            fingerprint = json.dumps(sorted(_values_in(summary)))
        facts = _facts_of(case)
        _run(
            "UPDATE cases SET fingerprint = :fingerprint, facts_at_upgrade = :facts WHERE id = :id",
            fingerprint=fingerprint,
            facts=json.dumps(facts) if facts else None,
            id=case.id,
        )


def _text_of(message: list[Any]) -> str:
    template, values = message
    texts = {name: _text_of(v) if isinstance(v, list) else v for name, v in values.items()}
    return str(template.format(**texts))


def _values_in(message: list[Any]) -> Iterator[str]:
    for value in message[1].values():
        yield from _values_in(value) if isinstance(value, list) else [value]


def _facts_of(case: Any) -> dict[str, str]:
    """What `services.review.fingerprints` compares with the facts after the upgrade."""
    named = {"key": case.subject_key, "account": case.account}
    objects = "SELECT object_id, status, due_at FROM objects WHERE account || '' = :account AND "
    if case.subject_kind != "order":
        rows = _run(objects + "object_id = :key AND kind = :kind", kind=case.subject_kind, **named)
        return {id_: f"{status} {due_at and due_at // 10**6}" for id_, status, due_at in rows}
    rows = _run(objects + "comparison = :key AND kind <> 'chargeback'", **named)
    facts = {id_: str(status) for id_, status, _ in rows}
    order = _run('SELECT * FROM comparisons WHERE "key" = :key AND account = :account', **named)
    for row in order.all():
        if row.shop_status:
            amounts = (f"{Decimal(amount or 0):.8f}" for amount in (row.amount, row.refunded))
            facts[""] = " ".join([row.shop_status, row.currency or "", *amounts])
    return facts


def _case_id(change: Any, kind: str) -> str:
    cause = change.object_id if kind in _CASES_PER_PAYMENT else ""
    parts = "\n".join([change.account, "order", change.comparison, kind, cause])
    return "X" + sha256(parts.encode()).hexdigest()[:12].upper()


def _note_holds() -> None:
    for change in _run("SELECT * FROM changes WHERE held_for IS NOT NULL").all():
        _run(
            "INSERT INTO holds VALUES "
            "(:object_id, :kind, :account, :case_id, :held_for, 'order', :comparison)",
            case_id=_case_id(change, change.held_for),
            **change._asdict(),
        )


def _note_releases() -> None:
    """In 0001, a case whose last decision was `update` released its payment.

    One that was dismissed or resolved left the payment held. It stays so whatever the new rules
    make of its order, because people may have fulfilled that order by hand.
    """
    untold = _run(
        "SELECT * FROM changes WHERE fate <> 'told' AND step = 'succeeded' AND comparison IN "
        "(SELECT subject_key FROM cases JOIN decisions ON decisions.case_id = cases.id)"
    )
    for change in untold.all():
        for kind in _HOLDING_CASES:
            case_id = _case_id(change, kind)
            released = _last_word(change, kind, case_id)
            if released is not None:
                _run(
                    "INSERT INTO releases "
                    "VALUES (:object_id, :kind, :account, :case_id, :released)",
                    case_id=case_id,
                    released=released,
                    **change._asdict(),
                )


def _last_word(change: Any, kind: str, case_id: str) -> bool | None:
    decision = _run(
        "SELECT action, evidence, state FROM decisions JOIN cases ON cases.id = case_id "
        "WHERE case_id = :case AND decisions.id > :after ORDER BY decisions.version DESC LIMIT 1",
        case=case_id,
        after=change.after_decision,
    ).first()
    if decision is None:
        return None
    if decision.action in {"dismiss", "resolve"}:
        return False if decision.state == "resolved" and kind == change.held_for else None
    named = json.loads(decision.evidence).get("object") == change.object_id
    holds_it = kind == change.held_for or (kind == "paid_not_recorded" and change.held_for)
    # A decision on a second payment was about the one that it named.
    meant = named or (holds_it and kind != "double_payment")
    return True if decision.action == "update" and meant else None
