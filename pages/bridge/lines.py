"""The labels, chart and tables of a bridge's lines and items."""

from html import escape
from itertools import accumulate
from textwrap import wrap

import plotly.graph_objects as go
import streamlit as st

from pages.widgets import N_, Column, Link, Tone, _, figure, here, list_table, show_chart
from pages.widgets.vocabulary import CASE_KINDS, word
from services.domain.money import Money, money
from services.state.reconciliation.differences import EXPLAINING_KINDS, DifferenceCause
from services.workflows.closing.bridge.lines import SHOWN, TOTALS, Line
from services.workflows.closing.bridge.model import Book, Bridge, Figure, Item
from services.workflows.closing.bridge.statement_items import OWN_ROW
from services.workflows.closing.report import PeriodReport

LINES: dict[str, str] = {
    Line.SHOP: N_("Shop total"),
    Line.TIMING: N_("Timing"),
    Line.OTHER_ACCOUNT: N_("Moved after a close"),
    DifferenceCause.OTHER_METHOD: N_("Other payment methods"),
    DifferenceCause.RENEWAL: N_("Renewals"),
    DifferenceCause.ADD_ON: N_("Add-ons"),
    DifferenceCause.PART_PAYMENT: N_("Part payments"),
    DifferenceCause.GIVEN_BACK: N_("Refunded duplicates"),
    DifferenceCause.CHARGED_BACK: N_("Charged back, not booked"),
    DifferenceCause.REVERSED: N_("Reversed transfers"),
    **{kind: CASE_KINDS[kind] for kind in EXPLAINING_KINDS},
    DifferenceCause.WAITING: N_("Waiting"),
    DifferenceCause.UNCHECKED: N_("Unchecked"),
    Line.PROVIDER: N_("Provider total"),
    Line.REFUNDS: N_("Refunds"),
    Line.CHARGEBACKS: N_("Chargebacks lost"),
    Line.FEES: N_("Fees"),
    Line.NET: N_("Net"),
    Line.STATEMENT_TIMING: N_("Statement timing"),
    Line.NOT_BOOKED_YET: N_("Not on a statement yet"),
    Line.NOT_ON_STATEMENT: CASE_KINDS[Line.NOT_ON_STATEMENT],
    Line.STATEMENT_DIFFERS: CASE_KINDS[Line.STATEMENT_DIFFERS],
    Line.ONLY_ON_STATEMENT: N_("Only on the statement"),
    Line.RESERVES: N_("Reserves"),
    Line.CONVERSIONS: N_("Currency conversions"),
    Line.PROVIDER_ADJUSTMENTS: N_("Provider's adjustments"),
    Line.NO_STATEMENT: N_("Accounts with no statement"),
    Line.STATEMENT: N_("Statement's net"),
    Line.SETTLEMENTS: N_("Paid to the bank"),
    Line.STILL_OPEN: N_("Still open"),
    Line.NOT_COUNTED: N_("Not counted"),
    Line.FEE_UNKNOWN: N_("Fee unknown"),
}
_MEANINGS: dict[str, str] = {
    Line.SHOP: N_("Orders that the shop counts as paid, before refunds"),
    Line.TIMING: N_("Booked and paid on different sides of the cut-off"),
    Line.OTHER_ACCOUNT: N_("Closed under one account of the shop, and taken by another"),
    DifferenceCause.OTHER_METHOD: N_("Orders that were paid some other way"),
    DifferenceCause.RENEWAL: N_("Subscription payments with no order of their own"),
    DifferenceCause.GIVEN_BACK: N_("Paid twice, too much or for no order, and refunded"),
    DifferenceCause.ADD_ON: N_("Extra charges on a subscription, such as added seats"),
    DifferenceCause.PART_PAYMENT: N_(
        "Earlier parts of an order's price, until its last part is paid"
    ),
    DifferenceCause.CHARGED_BACK: N_("Lost in a dispute, and not counted as paid by the shop"),
    DifferenceCause.REVERSED: N_("Transfers that were undone on both sides"),
    **dict.fromkeys(EXPLAINING_KINDS, N_("A mismatch: see its exceptions")),
    DifferenceCause.WAITING: N_("Differences that are too new to judge"),
    DifferenceCause.UNCHECKED: N_("On one side only, and could not be compared"),
    Line.PROVIDER: N_("What the provider took, before refunds"),
    Line.REFUNDS: N_("Refunds that the provider completed"),
    Line.CHARGEBACKS: N_("Lost chargebacks, by the day they were opened"),
    Line.FEES: N_("From statements and decided chargebacks"),
    Line.NET: N_("Provider total less refunds, chargebacks and fees"),
    Line.STATEMENT_TIMING: N_("Made and booked on different sides of the cut-off"),
    Line.NOT_BOOKED_YET: N_("Counted here; a later statement may have it"),
    Line.NOT_ON_STATEMENT: N_("Counted here, but complete statements lack it"),
    Line.STATEMENT_DIFFERS: N_("The statement has another amount than the provider confirmed"),
    Line.ONLY_ON_STATEMENT: N_("Booked, but not counted here, such as an open dispute"),
    Line.RESERVES: N_("Held back or released by the provider"),
    Line.CONVERSIONS: N_("Exchanged into or out of this currency by the provider"),
    Line.PROVIDER_ADJUSTMENTS: N_("Other rows of the statement"),
    Line.NO_STATEMENT: N_("Their net, which no statement is compared with"),
    Line.STATEMENT: N_("The statement's own rows, less their fees"),
    Line.SETTLEMENTS: N_("Settlements on the statement. They are in neither net"),
}

LineFigure = tuple[str, Figure]


def book_name(book: Book) -> str:
    return " ".join(filter(None, book))


def show_waterfall(bridge: Bridge, book: Book) -> None:
    rows = [row for row in bridge.lines(book) if row[1].number or row[0] in TOTALS]
    rows = rows[: [line for line, _sum in rows].index(Line.NET) + 1]
    steps = [sum_.amount for line, sum_ in rows if line == Line.SHOP or line not in TOTALS]
    levels = list(accumulate(steps))
    low, high = min(levels), max(levels)
    waterfall = go.Waterfall(
        x=[_axis_label(word(LINES, line)) for line, _sum in rows],
        # Floats only place the bars; every number shown is the exact one.
        y=[float(sum_.amount) for _line, sum_ in rows],
        text=[str(Money(sum_.amount, book.currency)).partition(" ")[0] for _line, sum_ in rows],
        measure=["absolute" if line in TOTALS else "relative" for line, _sum in rows],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
        increasing={"marker": {"color": Tone.NEUTRAL.colour}},
        decreasing={"marker": {"color": Tone.NEUTRAL.colour}},
        totals={"marker": {"color": Tone.INFO.colour}},
        connector={"line": {"color": Tone.NEUTRAL.colour, "width": 1}},
    )
    chart = go.Figure(waterfall).update_xaxes(tickangle=0, tickfont_size=11)
    chart.update_yaxes(title=book.currency)
    # On an axis from zero, the small steps between large totals would be too thin to see.
    if low > high - low > 0:
        chart.update_yaxes(
            range=[float(low - (high - low) / 2), float(high + (high - low) / 6)],
            title=f"{book.currency} ({escape(_('axis starts above 0'))})",
        )
    show_chart(chart, alt=_("From the shop's total to net. The table has the figures."), height=320)


def _axis_label(text: str) -> str:
    """Wraps a label. Japanese gets fewer characters to a line, as they are wider."""
    return "<br>".join(map(escape, wrap(text, 11 if text.isascii() else 7)))


def show_nets(report: PeriodReport, book: Book) -> None:
    """Draws paydesk's net beside the statement's, if there is a statement."""
    if not report.bridge.has_statement(book):
        return
    net, booked = (report.bridge.figure(book, line).amount for line in (Line.NET, Line.STATEMENT))
    amounts = {word(LINES, Line.NET): net, word(LINES, Line.STATEMENT): booked}
    amounts[_("Difference")] = booked - net
    for column, (label, amount) in zip(st.columns(3), amounts.items(), strict=True):
        with column:
            figure(label, Money(amount, book.currency))


def is_partial(report: PeriodReport, book: Book) -> bool:
    """Whether these figures use a statement that was not declared complete."""
    accounts = set(report.without_statement) - set(report.bridge.uncompared_accounts)
    return book in report.bridge.of_accounts(accounts).books


def show_lines(report: PeriodReport, book: Book) -> None:
    bridge = report.bridge
    unknown = bridge.figure(book, Line.FEE_UNKNOWN).number

    def amount(row: LineFigure) -> Money | str:
        if row[0] == Line.FEES and _fees_are_unknown(bridge, book):
            return _("Unknown")
        return Money(row[1].amount, book.currency)

    def meaning(row: LineFigure) -> str:
        if unknown and row[0] == Line.FEES:
            return _("Payments whose fee is not known: {count}", count=f"{unknown:,}")
        if unknown and row[0] == Line.NET:
            return _("Before the fees that are not known")
        if row[0] == Line.STATEMENT and is_partial(report, book):
            return _("Only the rows that were imported: it is not declared complete")
        return word(_MEANINGS, row[0])

    def opens(row: LineFigure) -> Link:
        return here(line=row[0], book=book_name(book), items_page=None)

    columns: list[Column[LineFigure]] = [
        Column(_("Line"), lambda row: _line_label(row[0])),
        Column(_("Amount"), amount),
        Column(_("Count"), lambda row: row[1].number),
        Column(_("What it is"), meaning, prose=True),
    ]
    list_table("lines", columns, bridge.lines(book), empty="", opens=opens)


def show_by_account(report: PeriodReport, book: Book) -> None:
    """Draws each account's figures side by side, if several have money in this book."""
    own = {name: report.bridge.of_accounts([name]) for name in report.accounts}
    lines = {name: dict(bridge.lines(book)) for name, bridge in own.items() if book in bridge.books}
    if len(lines) < 2:
        return

    def column(account: str) -> Column[str]:
        def amount(line: str) -> Money | str | None:
            figure = lines[account].get(line)
            if line == Line.FEES and _fees_are_unknown(own[account], book):
                return _("Unknown")
            return Money(figure.amount, book.currency) if figure else None

        return Column(account, amount)

    st.subheader(_("By account"), anchor=False)
    shown = [line for line in SHOWN if any(line in some for some in lines.values())]
    list_table("by_account", [Column(_("Line"), _line_label), *map(column, lines)], shown, empty="")


def _line_label(line: str) -> str:
    return "\u2003" * (line not in TOTALS) + word(LINES, line)


def _fees_are_unknown(bridge: Bridge, book: Book) -> bool:
    known, unknown = (bridge.figure(book, line).number for line in (Line.FEES, Line.FEE_UNKNOWN))
    return bool(unknown and not known)


def item_columns(*, with_line: bool, with_account: bool = False) -> list[Column[Item]]:
    return [
        Column(_("Line"), lambda item: word(LINES, item.line), export_only=not with_line),
        Column(_("When"), lambda item: item.at),
        Column(_("Order"), lambda item: item.order_id),
        Column(_("Provider's id"), lambda item: item.object_id, export_only=with_line),
        Column(_("Amount"), lambda item: money(item.amount, item.currency)),
        Column(_("Note"), lambda item: item.note, prose=True),
        Column(_("Account"), lambda item: item.account, export_only=not with_account),
        Column(_("Direction"), lambda item: item.direction, export_only=True),
    ]


def trace_of(item: Item) -> Link:
    """Links to the item's trace. A fee or settlement has none, so it links to the imports."""
    if item.note == OWN_ROW and not item.order_id:
        return Link("imports")
    return Link("trace", ref=item.order_id or item.object_id)
