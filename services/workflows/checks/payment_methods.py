"""Which of the payment methods in the shop's orders an account takes as its own."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from services.domain.checkup import Check, Grade
from services.providers.settings import AccountSettings
from services.state.orders.model import accounts_taking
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


def methods_check(accounts: Mapping[str, AccountSettings], seen: Counter[str]) -> Check:
    """`accounts` are those of one shop."""
    unset = [name for name, account in accounts.items() if not account.payment_methods]
    keys = ", ".join(f"accounts.{name}.payment_methods" for name in unset or accounts)
    fix = (
        f"List the methods that {'each' if len(accounts) > 1 else 'this'} account takes in {keys}."
    )
    if not seen:
        found = "No order with a payment method was seen, so they are not checked."
        return Check(Grade.NOTE, SUBJECT, found, fix if unset else None)
    takers = {method: accounts_taking(method, accounts) for method in seen}
    found = " ".join(
        f"Taken as {name if len(accounts) > 1 else 'this account'}'s: "
        f"{_named(Counter({m: n for m, n in seen.items() if name in takers[m]}))}."
        for name in accounts
    )
    if others := Counter({method: n for method, n in seen.items() if not takers[method]}):
        found += f" Taken as another's (other_method), so nothing checks them: {_named(others)}."
    if unset:
        guess = " This is a guess, as payment_methods is not set."
        return Check(Grade.NOTE, SUBJECT, found + guess, fix)
    if others == seen:
        return Check(Grade.FAILED, SUBJECT, found, f"{fix} Spell them as the orders do.")
    return Check(Grade.OK, SUBJECT, found)


def _named(methods: Counter[str]) -> str:
    named = [f"{name} ({number:,})" for name, number in methods.most_common(MAX_NAMED)]
    more = [f"{len(methods) - MAX_NAMED:,} more"] if len(methods) > MAX_NAMED else []
    return ", ".join(named + more) or "none"
