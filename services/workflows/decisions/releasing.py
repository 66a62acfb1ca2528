"""Picks the payments that a decision releases to the shop or withholds, and words that."""

from collections.abc import Iterator, Sequence

from services.domain.findings import CaseKind
from services.domain.objects import Ref
from services.domain.text import Message, msg
from services.state.outbox.hold_rules import HOLDING_KINDS
from services.workflows.decisions.context import CaseContext


def held_payments(known: CaseContext) -> list[Ref]:
    return [hold.ref for hold in known.held]


def releasable(known: CaseContext) -> list[Ref]:
    """The payments that the case holds, or else those that it names and the shop never heard of."""
    case, held = known.case, held_payments(known)
    if held and case.kind == CaseKind.DOUBLE_PAYMENT:
        # Each extra payment takes a decision of its own.
        return [case.about] if case.about and case.about in held else held[-1:]
    return held or (known.unannounced if case.kind in HOLDING_KINDS else [])


def say_released(known: CaseContext, payments: Sequence[Ref]) -> Iterator[Message]:
    case, ids = known.case, _ids(payments)
    # A payment that is not held is announced only if the decision is that the shop must record it.
    if not payments or not (known.held or case.kind == CaseKind.PAID_NOT_RECORDED):
        return
    others = [h for h in known.holds if h.ref in payments and h.case_id != case.id]
    if waiting := [hold for hold in others if not hold.released]:
        yield msg(
            "This releases {ids}, but it is also held for another reason: {why}.",
            ids=ids,
            why=waiting[0].why,
        )
    elif case.kind == CaseKind.DOUBLE_PAYMENT:
        yield msg(
            "paydesk announces {ids} to the shop as paid. The shop may fulfil the order again.",
            ids=ids,
        )
    else:
        yield msg("paydesk announces {ids} to the shop as paid.", ids=ids)
    yield from say_still_held([ref for ref in held_payments(known) if ref not in payments])


def say_withheld(payments: Sequence[Ref]) -> Iterator[Message]:
    yield msg(
        "The shop is not told of {ids}, even if the difference goes away.", ids=_ids(payments)
    )


def say_still_held(payments: Sequence[Ref]) -> Iterator[Message]:
    if payments:
        yield msg("This does not release {ids}: the shop is not told of it.", ids=_ids(payments))


def _ids(payments: Sequence[Ref]) -> str:
    return ", ".join(payment.id for payment in payments)
