"""Words what a close would freeze, for a person to read before they confirm it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlalchemy import func, select

from services.core.desk import Desk
from services.domain.text import Message, msg
from services.state.reconciliation.model import Result
from services.store.backends.sums import sums_by
from services.store.rows import within
from services.store.tables.comparisons import comparisons
from services.workflows.closing.bridge.building import without_all_orders
from services.workflows.closing.bridge.lines import Line
from services.workflows.closing.bridge.model import NO_BOOK, Book, Bridge, Span
from services.workflows.closing.report import PeriodReport


def totals_to_freeze(report: PeriodReport) -> Iterator[Message]:
    bridge = report.bridge.of_accounts(report.open_accounts)
    for book in bridge.books:
        net = book.with_amount(bridge.figure(book, Line.NET).amount)
        if bridge.has_statement(book):
            booked = book.with_amount(bridge.figure(book, Line.STATEMENT).amount)
            yield msg("Net: {net}. The statement's net: {booked}.", net=net, booked=booked)
        else:
            yield msg("Net: {net}.", net=net)


def open_questions(desk: Desk, report: PeriodReport) -> Iterator[Message]:
    """Lists everything in the open accounts' figures that is unchecked, unknown or disputed."""
    accounts, bridge = report.open_accounts, report.bridge.of_accounts(report.open_accounts)
    yield from _not_matched(desk, accounts, report.span)
    if number := bridge.figure(NO_BOOK, Line.NOT_COUNTED).number:
        yield msg("In no total, as their outcome is in doubt: {count}.", count=f"{number:,}")
    at_odds = (Line.NOT_ON_STATEMENT, Line.STATEMENT_DIFFERS, Line.ONLY_ON_STATEMENT)
    if number := _count(bridge, *at_odds):
        yield msg("Items on which the statement disagrees: {count}.", count=f"{number:,}")
    if number := _count(bridge, Line.NOT_BOOKED_YET):
        yield msg("Items that are on no statement yet: {count}.", count=f"{number:,}")
    if number := _count(bridge, Line.FEE_UNKNOWN):
        yield msg("Payments whose fee is not known: {count}", count=f"{number:,}")
    if names := [name for name in accounts if name in report.without_statement]:
        yield lacking_statement(names)
    if names := without_all_orders(desk, accounts, report.span):
        yield lacking_orders(names)


def lacking_statement(accounts: Sequence[str]) -> Message:
    return msg(
        "No complete statement for {accounts}: the provider total is only what paydesk knows of.",
        accounts=", ".join(accounts),
    )


def lacking_orders(accounts: Sequence[str]) -> Message:
    return msg(
        "The orders of {accounts} are not known to be complete for these days.",
        accounts=", ".join(accounts),
    )


def _count(bridge: Bridge, *lines: str) -> int:
    return sum(bridge.figure(book, line).number for book in bridge.books for line in lines)


def _not_matched(desk: Desk, accounts: Sequence[str], span: Span) -> Iterator[Message]:
    row = comparisons.c
    # Money with no order has only the provider's amount.
    currency = func.coalesce(row.currency, row.taken_currency)
    groups = select(row.result, currency, row.direction).where(
        row.account.concat("").in_(accounts), within(row.happened_at, span.start, span.end)
    )
    with desk.db.read() as connection:
        sums = list(sums_by(connection, groups, func.coalesce(row.amount, row.taken)))
    numbers = Counter[str]()
    amounts: dict[str, list[tuple[Book, Decimal]]] = {result: [] for result in Result}
    for (result, code, direction), amount, number in sums:
        numbers[result] += number
        if code:
            amounts[result].append((Book(code, direction or ""), amount))

    def values(result: Result) -> dict[str, str]:
        worth = ", ".join(book.with_amount(amount) for book, amount in sorted(amounts[result]))
        share = f"{numbers[result] / numbers.total():.1%}"
        total = f"{numbers.total():,}"
        return {"n": f"{numbers[result]:,}", "total": total, "share": share, "worth": worth or "-"}

    if numbers[Result.UNCHECKED]:
        yield msg("Unchecked: {n} of {total} ({share}), worth {worth}.", **values(Result.UNCHECKED))
    if numbers[Result.MISMATCHED]:
        yield msg(
            "Mismatched: {n} of {total} ({share}), worth {worth}.", **values(Result.MISMATCHED)
        )
