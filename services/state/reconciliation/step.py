"""The reconciliation's step of a projection pass: it updates comparisons and their mismatches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter

from sqlalchemy import select, text

from services.domain import backoff
from services.domain.findings import CaseKind, Finding
from services.domain.money import money
from services.domain.objects import Kind, Lookup, Phase, Ref
from services.domain.provenance import InquiryOutcome
from services.state.objects.state import objects_by
from services.state.objects.step import Refreshed
from services.state.orders.keys import ambiguous_key, ids_behind
from services.state.orders.loading import contested_ids, load_orders
from services.state.orders.model import ShopOrder
from services.state.passes import NOTHING, Pass, Question, StepResult, Timer
from services.state.reconciliation.attempts import customer_may_retry
from services.state.reconciliation.counts import update_counts
from services.state.reconciliation.differences import Difference, differences_of
from services.state.reconciliation.examination import Examination, Terms
from services.state.reconciliation.model import Comparison, LooseEnd, Mismatch
from services.state.reconciliation.rules import examine
from services.state.reconciliation.sides import find_referenced, load_sides
from services.state.reconciliation.summary import evidence_of, summarise
from services.store.dirty import ORDER
from services.store.rows import finder, records_by, replace_rows
from services.store.tables.comparisons import comparisons, differences, mismatches

# A reference that the provider did not know is tried again for this long: a checkout
# may announce an attempt before it makes it.
NOT_FOUND_GRACE = timedelta(hours=1)
# The condition repeats that of a partial index exactly, so the planner can use it.
_sharing_an_id = finder(
    select(*comparisons.c["key", "order_id"]).where(text("key <> order_id")), comparisons.c.order_id
)
_what_the_shop_has = attrgetter(
    "key", "agreed", "booked", "shop_status", "taken", "refunded", "provider_refunded"
)


@dataclass(frozen=True)
class Compared:
    examinations: dict[str, Examination]
    # The keys of the comparisons that now say something different about what the shop knows.
    shop_side_changed: set[str]


@dataclass(frozen=True)
class AffectedByOrders:
    comparisons: set[str]
    objects: set[Ref]
    # The orders that were read to find those, by key, so that they need not be read again.
    loaded: dict[str, ShopOrder]


def affected_by_orders(pass_: Pass, keys: set[str]) -> AffectedByOrders:
    """The comparisons and objects that new records of these orders may change."""
    if not keys:
        return AffectedByOrders(set(), set(), {})
    connection, account = pass_.connection, pass_.account
    orders = load_orders(connection, pass_.provider, keys)
    lookups = {lookup for order in orders.values() for lookup in order.references}
    doubtful = {lookup for order in orders.values() for lookup in order.superseded}
    refs = {
        state.ref
        for lookup, state in find_referenced(connection, account, lookups).items()
        if not state.confirmed or state.order_id not in orders or lookup in doubtful
    }
    # Where an id is or was shared, or was given up, a payment that names it may have to move.
    ids = ids_behind(keys)
    shared = {row.key: row.order_id for row in _sharing_an_id(connection, account, ids)}
    contested = {*contested_ids(connection, pass_.provider, ids), *shared.values()}
    moving = {*contested, *shared, *map(ambiguous_key, contested)}
    moving.update(key for key, order in orders.items() if order.shares_id)
    refs.update(state.ref for state in objects_by(connection, account, "comparison", moving))
    return AffectedByOrders(keys | moving, refs, orders)


def _awaiting_subscriptions(pass_: Pass, refreshed: Mapping[Ref, Refreshed]) -> set[str]:
    """The comparisons of charges that are newer than their subscription's previous answer."""
    answered_before = {
        ref.id: item.before.answered_at if item.before and item.before.confirmed else None
        for ref, item in refreshed.items()
        if ref.kind == Kind.SUBSCRIPTION and item.facts.observations
    }
    keys = set()
    for charge in objects_by(pass_.connection, pass_.account, "subscription_id", answered_before):
        answered_at = answered_before[charge.subscription_id or ""]
        if charge.comparison and (answered_at is None or answered_at < charge.first_seen_at):
            keys.add(charge.comparison)
    return keys


def refresh_comparisons(
    pass_: Pass, orders: AffectedByOrders, refreshed: Mapping[Ref, Refreshed]
) -> tuple[Compared, StepResult]:
    """Compares the orders, and every comparison that one of the objects is or was part of."""
    states = [item.state for item in refreshed.values() if item.state]
    former = [item.before for item in refreshed.values() if item.before]
    keys = {state.comparison for state in (*former, *states) if state.comparison}
    keys |= orders.comparisons | _awaiting_subscriptions(pass_, refreshed)
    if not keys:
        return Compared({}, set()), NOTHING
    connection, account = pass_.connection, pass_.account
    terms = Terms(
        pass_.provider,
        pass_.now,
        timedelta(minutes=pass_.desk.settings.settling_minutes),
        pass_.coverage,
    )
    all_sides = load_sides(connection, pass_.provider, keys, states, orders.loaded)
    exams = {sides.key: examine(terms, sides) for sides in all_sides}
    current = [comparison for exam in exams.values() if (comparison := summarise(exam))]
    before = records_by(connection, account, Comparison, comparisons.c.key, keys)
    replace_rows(connection, comparisons, account, before, current)
    update_counts(connection, account, before, current)
    explained = records_by(connection, account, Difference, differences.c.key, keys)
    one_sided = [d for row in current for d in differences_of(exams[row.key], row)]
    replace_rows(connection, differences, account, explained, one_sided)
    earlier = records_by(connection, account, Mismatch, mismatches.c.key, keys)
    found = [mismatch for exam in exams.values() for mismatch in exam.mismatches]
    replace_rows(connection, mismatches, account, earlier, found)
    changed = set(map(_what_the_shop_has, before)) ^ set(map(_what_the_shop_has, current))
    return Compared(exams, {key for key, *_ in changed}), _follow_up(pass_, exams, current)


def _follow_up(
    pass_: Pass, exams: Mapping[str, Examination], rows: Sequence[Comparison]
) -> StepResult:
    keys = {id_: Ref(ORDER, id_) for id_ in exams}
    findings, timers, questions = [], [], []
    for id_, exam in exams.items():
        for mismatch in exam.mismatches:
            findings.append(_as_finding(keys[id_], mismatch))
            timers.append(Timer(keys[id_], mismatch.since + exam.terms.settling))
        questions += _ask_again_if_marked_paid(exam)
        for end in exam.sides.loose_ends:
            if exam.sides.order and (due_at := _next_inquiry(pass_, exam.sides.order, end)):
                questions.append(Question(end.lookup, due_at, keys[id_]))
    return StepResult(
        findings=findings,
        checked=set(keys.values()),
        in_doubt={keys[id_] for id_, exam in exams.items() if exam.doubts},
        evidence={keys[row.key]: evidence_of(row) for row in rows},
        questions=questions,
        timers=timers,
    )


def _ask_again_if_marked_paid(exam: Examination) -> list[Question]:
    """The customer may have paid a declined payment since the provider last spoke of it."""
    paid_at = exam.sides.order.record.paid_at if exam.sides.order else None
    if paid_at is None or exam.ledger.paid:
        return []
    return [
        Question(Lookup(*payment.ref), paid_at + backoff.FIRST_WAIT, payment.ref)
        for payment in exam.sides.payments
        if customer_may_retry(exam.terms.provider, payment)
        and (payment.asked_at or payment.happened_at) <= paid_at
    ]


def _as_finding(subject: Ref, mismatch: Mismatch) -> Finding:
    kind, object_id = mismatch.object_kind, mismatch.object_id
    return Finding(
        subject,
        CaseKind(mismatch.kind),
        mismatch.summary,
        cause=mismatch.cause,
        order_id=mismatch.order_id,
        about=Ref(kind, object_id) if kind and object_id else None,
        at_stake=money(mismatch.amount, mismatch.currency),
        waiting=mismatch.waiting,
    )


def _next_inquiry(pass_: Pass, order: ShopOrder, end: LooseEnd) -> datetime | None:
    since = order.record.refunded_at or order.record.created_at
    if end.other_order or pass_.now - since > backoff.FOLLOWED_FOR:
        return None
    if not end.answers:
        return since + backoff.FIRST_WAIT
    last = end.answers[-1]
    if (
        last.outcome == InquiryOutcome.NOT_FOUND
        and last.asked_at - max(since, end.named_at) > NOT_FOUND_GRACE
    ):
        return None
    if pass_.provider.phase(last.snapshot.kind, last.snapshot.status) is Phase.FAILED:
        return None
    return backoff.widening(end.answers[0].asked_at, last.asked_at)
