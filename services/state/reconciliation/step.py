"""Bringing comparisons and their mismatches up to date."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter

from sqlalchemy import select, text

from services.domain import backoff
from services.domain.findings import CaseKind, Finding
from services.domain.money import money
from services.domain.objects import Kind, Phase, Ref
from services.domain.provenance import InquiryOutcome
from services.state.coverage.sources import load_coverage
from services.state.objects.state import ObjectState, objects_by
from services.state.objects.step import Refreshed
from services.state.orders.keys import ambiguous_key, ids_behind
from services.state.orders.loading import contested_ids, load_orders
from services.state.orders.model import ShopOrder
from services.state.passes import Pass
from services.state.reconciliation.counts import update_counts
from services.state.reconciliation.differences import Difference, differences_of
from services.state.reconciliation.examination import Examination, Terms
from services.state.reconciliation.model import Comparison, LooseEnd, Mismatch
from services.state.reconciliation.rules import examine
from services.state.reconciliation.sides import find_referenced, load_sides
from services.state.reconciliation.summary import evidence_of, summarise
from services.store.rows import finder, records_by, replace_rows
from services.store.subjects import ORDER
from services.store.tables.comparisons import comparisons, differences, mismatches

# A reference that the provider did not know is tried again for this long: a checkout
# may announce an attempt before it makes it.
NOT_FOUND_GRACE = timedelta(hours=1)
# The condition is spelt as in its partial index, which is not used otherwise.
_sharing_an_id = finder(
    select(*comparisons.c["key", "order_id"]).where(text("key <> order_id")), comparisons.c.order_id
)
_what_the_shop_has = attrgetter(
    "key", "agreed", "booked", "shop_status", "taken", "refunded", "provider_refunded"
)


@dataclass(frozen=True)
class Compared:
    examinations: dict[str, Examination]
    # Comparisons that now show something else of what the shop has.
    turned: set[str]


def affected_by_orders(pass_: Pass, keys: set[str]) -> tuple[set[str], set[Ref]]:
    """The comparisons and objects that new records of these orders may change."""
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
    return keys | moving, refs


def awaiting_subscriptions(pass_: Pass, refreshed: Mapping[Ref, Refreshed]) -> set[str]:
    """The comparisons of charges that the provider had not spoken of with their subscription."""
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
    pass_: Pass, keys: Collection[str], refreshed: Collection[ObjectState]
) -> Compared:
    if not keys:
        return Compared({}, set())
    connection, account = pass_.connection, pass_.account
    terms = Terms(
        pass_.provider,
        pass_.now,
        timedelta(minutes=pass_.desk.settings.settling_minutes),
        load_coverage(connection, account),
    )
    all_sides = load_sides(connection, pass_.provider, keys, refreshed)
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
    for exam in exams.values():
        _follow_up(pass_, exam)
    pass_.evidence |= {Ref(ORDER, row.key): evidence_of(row) for row in current}
    changed = set(map(_what_the_shop_has, before)) ^ set(map(_what_the_shop_has, current))
    return Compared(exams, {key for key, *_ in changed})


def _follow_up(pass_: Pass, exam: Examination) -> None:
    subject = Ref(ORDER, exam.sides.key)
    pass_.reviewed.add(subject)
    if exam.doubts:
        pass_.in_doubt.add(subject)
    for mismatch in exam.mismatches:
        pass_.wake(subject, mismatch.since + exam.terms.settling)
        pass_.findings.append(_as_finding(subject, mismatch))
    for end in exam.sides.loose_ends:
        if exam.sides.order and (due_at := _next_inquiry(pass_, exam.sides.order, end)):
            pass_.ask(end.lookup, due_at, subject)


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
