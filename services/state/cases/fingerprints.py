"""Tells whether a finding repeats what people have already seen and decided, or is news."""

import json
from collections.abc import Iterator
from decimal import Decimal

from sqlalchemy import Connection

from services.domain.findings import Finding
from services.domain.objects import Kind
from services.domain.text import Message
from services.state.cases.model import Case
from services.state.objects.state import load_objects, objects_by
from services.state.reconciliation.queries import load_comparison
from services.store.dirty import ORDER


def fingerprint_of(finding: Finding) -> str:
    """By default it is the summary's values, so that rewording a summary reopens no case."""
    return finding.fingerprint or json.dumps(sorted(_values_in(finding.summary)))


def is_same_cause(connection: Connection, old: Case, found: Case) -> bool:
    # A decision about one payment must not come to stand for another.
    if (found.fingerprint, found.about) == (old.fingerprint, old.about):
        return True
    # An upgrade's new rules may give another fingerprint for the same facts, which is not news.
    return bool(old.facts_at_upgrade) and old.facts_at_upgrade == _facts_of(connection, old)


def _values_in(message: Message) -> Iterator[str]:
    for value in message.values.values():
        if isinstance(value, Message):
            yield from _values_in(value)
        else:
            yield value


def _facts_of(connection: Connection, case: Case) -> dict[str, str]:
    """The case's facts, in the form in which a migration writes `facts_at_upgrade`."""
    if case.subject_kind != ORDER:
        states = load_objects(connection, case.account, {case.subject}).values()
        return {
            state.object_id: f"{state.status} {state.due_at and int(state.due_at.timestamp())}"
            for state in states
        }
    states_of_order = objects_by(connection, case.account, "comparison", {case.subject_key})
    facts = {s.object_id: str(s.status) for s in states_of_order if s.kind != Kind.CHARGEBACK}
    if (order := load_comparison(connection, case.account, case.subject_key)) and order.shop_status:
        amounts = (f"{amount or Decimal(0):.8f}" for amount in (order.amount, order.refunded))
        facts[""] = " ".join([order.shop_status, order.currency or "", *amounts])
    return facts
