"""Which of the payment methods in the shop's orders an account takes as its own."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from services.domain.checkup import Check, Grade
from services.state.orders.model import is_other_method
from services.store.rows import of_account
from services.store.tables.comparisons import comparisons

SUBJECT = "Payment methods"
STORED_BACK = timedelta(days=90)
MAX_NAMED = 20


def stored_methods(connection: Connection, account: str, now: datetime) -> Counter[str]:
    """How many of the recent orders in the store have each method."""
    method = comparisons.c.payment_method
    query = select(method, func.count()).where(
        of_account(comparisons, account),
        comparisons.c.happened_at >= now - STORED_BACK,
        method.is_not(None),
    )
    return Counter({row[0]: row[1] for row in connection.execute(query.group_by(method))})


def methods_check(account: str, configured: Sequence[str], seen: Counter[str]) -> Check:
    fix = f"List the methods that this account takes in accounts.{account}.payment_methods."
    if not seen:
        found = "No order with a payment method was seen, so they are not checked."
        return Check(Grade.NOTE, SUBJECT, found, None if configured else fix)
    others = Counter({name: n for name, n in seen.items() if is_other_method(name, configured)})
    ours = seen - others
    found = f"Taken as this account's: {_named(ours)}."
    if others:
        found += f" Taken as another's (other_method), so nothing checks them: {_named(others)}."
    if not configured:
        guess = " This is a guess, as payment_methods is not set."
        return Check(Grade.NOTE, SUBJECT, found + guess, fix)
    if not ours:
        return Check(Grade.FAILED, SUBJECT, found, f"{fix} Spell them as the orders do.")
    return Check(Grade.OK, SUBJECT, found)


def _named(methods: Counter[str]) -> str:
    named = [f"{name} ({number:,})" for name, number in methods.most_common(MAX_NAMED)]
    more = [f"{len(methods) - MAX_NAMED:,} more"] if len(methods) > MAX_NAMED else []
    return ", ".join(named + more) or "none"
