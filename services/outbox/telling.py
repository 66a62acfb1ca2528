"""Turning a round's changes of state into events."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlalchemy import func, select

from services.deliveries.model import State
from services.desk import listening_since
from services.domain.money import amount_text
from services.domain.objects import TAKINGS, Kind, Phase, Ref
from services.domain.provenance import Witness
from services.objects.derive import Refreshed
from services.objects.state import ObjectState
from services.outbox.changes import Change, Fate, changes_by, step_of
from services.outbox.events import Event, event_chain, queue_events
from services.outbox.fates import Judge, is_refunded
from services.outbox.holds import keep_cases
from services.outbox.model import ONWARD, Target
from services.reconciliation.examination import Examination
from services.rounds import Round
from services.store.rows import chunks, of_account, replace_rows
from services.store.subjects import ORDER, mark_stale
from services.store.tables.onward import changes, onward
from services.store.tables.review import decisions

# Tokens and warnings mean nothing without the personal ids that events leave out.
_TOLD_KINDS = frozenset(Kind) - {Kind.TOKEN, Kind.WARNING}
_CHANGE_TYPES = [f"{kind}.{phase}" for kind in sorted(_TOLD_KINDS) for phase in Phase]


def tell_changes(
    round_: Round, refreshed: dict[Ref, Refreshed], exams: Mapping[str, Examination]
) -> None:
    states = _candidates(refreshed, exams)
    if round_.provider.settings.events_url:
        keep_cases(round_, exams, {state.ref for state in states})
    if not states:
        return
    connection, account = round_.connection, round_.account
    stored = changes_by(connection, account, "object_id", {state.object_id for state in states})
    judge = Judge(round_, listening_since(connection, round_.provider), dict(stored))
    last_decision = connection.scalar(select(func.max(decisions.c.id))) or 0
    events, outdated = [], set[str]()
    for state in states:
        exam, earlier = exams.get(state.comparison or ""), stored.get(state.ref)
        change = _judged(judge, state, refreshed.get(state.ref), exam, last_decision)
        if change is None:
            continue
        is_new = earlier is None or (earlier.number, earlier.fate) != (change.number, change.fate)
        if is_new and change.fate == Fate.TOLD:
            events.append(_event(round_, state, exam, change))
            outdated.update(_outdated_by(state, exam, change))
            change.told_step = change.step
        judge.known[state.ref] = change
    replace_rows(connection, changes, account, stored.values(), judge.known.values())
    _outdate(round_, outdated)
    queue_events(round_, events)


def _candidates(
    refreshed: dict[Ref, Refreshed], exams: Mapping[str, Examination]
) -> list[ObjectState]:
    """Payments first. A change of an order may release one that has not changed itself."""
    states = {taking.ref: taking for exam in exams.values() for taking in exam.sides.takings}
    states |= {ref: item.state for ref, item in refreshed.items() if item.state}
    certain = [
        state
        for state in states.values()
        if state.kind in _TOLD_KINDS and state.is_sound and (state.money or not _is_paid(state))
        if not _may_be_late(state)
    ]
    return sorted(certain, key=lambda s: (s.kind not in TAKINGS, s.happened_at, s.object_id))


def _may_be_late(state: ObjectState) -> bool:
    """A chargeback's notification has no time. Against an inquiry, the next inquiry decides."""
    notified = state.kind == Kind.CHARGEBACK and state.source == Witness.NOTIFICATION
    return notified and state.provider_status not in {None, state.status}


def _is_paid(state: ObjectState) -> bool:
    return state.kind in TAKINGS and state.phase == Phase.SUCCEEDED


def _judged(
    judge: Judge,
    state: ObjectState,
    item: Refreshed | None,
    exam: Examination | None,
    last_decision: int,
) -> Change | None:
    earlier = judge.known.get(state.ref)
    if earlier and earlier.step == step_of(state):
        change = replace(earlier)
        if change.fate != Fate.TOLD:
            change.fate = judge.again(state, item.facts if item else None, exam, change)
        elif _is_paid(state) and exam and exam.sides.order and exam.sides.key != change.comparison:
            change.number += 1
    elif item:
        number, told_step = (earlier.number + 1, earlier.told_step) if earlier else (1, None)
        now = judge.round_.now
        change = Change(*state.ref, number, step_of(state), now, last_decision, told_step)
        change.fate = judge.first(state, item.facts, exam, change)
    else:
        return None
    change.comparison = state.comparison if state.kind in TAKINGS else None
    change.held_for = change.held_for if change.fate == Fate.HELD else None
    return change


def _event(round_: Round, state: ObjectState, exam: Examination | None, change: Change) -> Event:
    data: dict[str, object] = {
        "change": change.number,
        "status": state.status,
        "previous": change.told_step,
        "amount": None if state.amount is None else amount_text(state.amount, state.currency),
        "currency": state.currency,
        "order_id": state.order_id,
        "request_id": state.request_id,
        "payment_id": state.payment_id,
        "subscription_id": state.subscription_id,
        "period": state.period,
        "direction": state.direction,
        "reason_code": state.reason_code,
        "due_at": state.due_at,
    }
    if exam and state.kind == Kind.REFUND:
        data["order_still_paid"] = _is_still_paid(exam, state)
    # Money that the shop has heard of, now tied to an order, is not new money.
    what = "linked" if _is_paid(state) and change.told_step == change.step else state.phase
    chain = event_chain(round_, *(Ref(ORDER, state.comparison) if state.comparison else state.ref))
    key = f"change {state.kind} {state.object_id} {change.number}"
    return Event(state.ref, f"{state.kind}.{what}", data, key, state.happened_at, chain)


def _is_still_paid(exam: Examination, refund: ObjectState) -> bool:
    renewals = (each for each in exam.ledger.renewals if each.object_id == refund.payment_id)
    return bool(exam.ledger.unrefunded) or any(not is_refunded(exam, each) for each in renewals)


def _outdated_by(state: ObjectState, exam: Examination | None, change: Change) -> Iterator[str]:
    """The objects whose earlier events would mislead if they arrived after this one."""
    if change.told_step not in {None, change.step}:
        yield state.object_id
    for taking in exam.sides.takings if exam else ():
        if _is_paid(state) and not _is_paid(taking) and taking.period == state.period:
            yield taking.object_id
        if exam and state.kind == Kind.REFUND and is_refunded(exam, taking):
            yield taking.object_id


def _outdate(round_: Round, object_ids: set[str]) -> None:
    for some in chunks(object_ids, 1000):
        theirs = onward.update().where(
            onward.c.object_id.in_(some),
            of_account(onward, round_.account),
            onward.c.target.concat("") == Target.EVENTS,
            onward.c.event_type.in_(_CHANGE_TYPES),
        )
        round_.connection.execute(theirs.values(outdated=True))
        failed = theirs.where(onward.c.state.concat("") == State.FAILED)
        if round_.connection.execute(failed.values(state=State.NOT_SENT)).rowcount:
            mark_stale(round_.connection, round_.account, [ONWARD])
