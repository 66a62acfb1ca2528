"""Money that the shop must not be told of until a person has decided."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select

from services.domain.findings import CaseKind, Finding
from services.domain.objects import Phase, Ref
from services.domain.orders import CANCELLED
from services.domain.text import msg
from services.objects.state import ObjectState
from services.outbox.changes import Change, Fate, changes_by
from services.reconciliation.examination import Examination
from services.review.model import case_id
from services.rounds import Round
from services.store.subjects import ORDER
from services.store.tables.review import decisions

RELEASING_ACTION = "update"

# These have a case for each payment; the others, one for the order.
PER_PAYMENT = (CaseKind.AMOUNT_MISMATCH, CaseKind.CURRENCY_MISMATCH, CaseKind.USER_MISMATCH)
_SECOND_PAYMENT = msg("A second payment names the same order")


def grounds(exam: Examination, state: ObjectState, known: dict[Ref, Change]) -> list[CaseKind]:
    """The cases that a successful payment waits for."""
    if state.ref not in {taking.ref for taking in exam.ledger.unrefunded}:
        return []
    own = {m.kind for m in exam.mismatches if m.object_id == state.object_id}
    found = [kind for kind in PER_PAYMENT if kind in own]
    paid_elsewhere = CaseKind.DOUBLE_PAYMENT in own and len(exam.ledger.unrefunded) == 1
    if paid_elsewhere or _is_second(exam, state, known):
        found.append(CaseKind.DOUBLE_PAYMENT)
    if exam.sides.order and exam.sides.order.record.status in CANCELLED:
        found.append(CaseKind.PAID_NOT_RECORDED)
    return found


def _is_second(exam: Examination, state: ObjectState, known: dict[Ref, Change]) -> bool:
    """Another one came before it, or has been dealt with already."""
    period = state.subscription_id, state.period
    # The ledger leaves out a contested payment, which may yet turn out to be paid.
    for taking in exam.sides.takings:
        disputed = taking.phase == Phase.SUCCEEDED and (taking.contested or taking.money_conflict)
        if disputed and (taking.subscription_id, taking.period) == period:
            return True
    rivals = exam.ledger.unrefunded
    if exam.sides.order is None:
        rivals = [rival for rival in rivals if (rival.subscription_id, rival.period) == period]
    earlier = (known.get(rival.ref) for rival in rivals if rival.ref != state.ref)
    return rivals[0].ref != state.ref or any(
        change and change.step == Phase.SUCCEEDED and change.fate not in {None, Fate.HELD}
        for change in earlier
    )


def is_released(round_: Round, exam: Examination, change: Change, kind: CaseKind) -> bool:
    """Whether the last word on that case since the change was to update the shop."""
    latest = (
        select(*decisions.c["action", "evidence"])
        .where(decisions.c.case_id == case_id(round_.account, _finding(exam, change, kind)))
        .where(decisions.c.id > change.after_decision)
        .order_by(decisions.c.version.desc())
    )
    decision = round_.connection.execute(latest.limit(1)).first()
    if decision is None or decision.action != RELEASING_ACTION:
        return False
    return kind != CaseKind.DOUBLE_PAYMENT or _is_meant(exam, change, decision.evidence["object"])


def _is_meant(exam: Examination, change: Change, named: str) -> bool:
    """One decision is about one extra payment. Of only two, its case may name either."""
    unrefunded = {taking.object_id for taking in exam.ledger.unrefunded}
    return named == change.object_id or unrefunded == {named, change.object_id}


def is_unsettled(round_: Round, exam: Examination) -> bool:
    """A difference that is gone only because something is in doubt has not gone away."""
    states = [*exam.sides.takings, *exam.sides.refunds]
    if any(not (state.is_sound or state.not_found) for state in states):
        return True
    # While state is being rebuilt, some of an order's payments are missing from it.
    noted = changes_by(round_.connection, round_.account, "comparison", [exam.sides.key])
    return bool(noted.keys() - {state.ref for state in states} - round_.reviewed)


def keep_cases(round_: Round, keys: Collection[str], judged: Collection[Ref]) -> None:
    """A held payment that could not be judged in this round keeps its case."""
    for ref, change in changes_by(round_.connection, round_.account, "comparison", keys).items():
        if change.fate == Fate.HELD and ref not in judged:
            round_.in_doubt.add(Ref(ORDER, change.comparison or ""))


def is_being_refunded(exam: Examination, state: ObjectState) -> bool:
    return any(
        refund.phase == Phase.PENDING and refund.payment_id == state.object_id
        for refund in exam.sides.refunds
    )


def open_case(
    round_: Round, exam: Examination, state: ObjectState, change: Change, kind: CaseKind
) -> None:
    """A held payment needs its case even where the comparison waits for the shop's data."""
    ours = _finding(exam, change, kind)
    if exam.sides.order is None:
        ours = replace(ours, order_id=state.order_id, about=state.ref, at_stake=state.money)
        round_.findings.append(ours)
        return
    due_at = change.noted_at + timedelta(minutes=round_.desk.settings.settling_minutes)
    round_.wake(ours.subject, due_at)
    if due_at <= round_.now:
        same = (ours.subject, ours.kind, ours.cause)
        theirs = [f for f in round_.findings if (f.subject, f.kind, f.cause) == same]
        round_.findings.extend(replace(finding, waiting=False) for finding in theirs)


def _finding(exam: Examination, change: Change, kind: CaseKind) -> Finding:
    cause = change.object_id if kind in PER_PAYMENT else ""
    return Finding(Ref(ORDER, exam.sides.key), kind, _SECOND_PAYMENT, cause)
