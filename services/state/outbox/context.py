"""Loads all that the disposition and hold rules need, so that they do no I/O themselves."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select

from services.domain.billing import is_add_on, period_number
from services.domain.findings import CaseKind, Finding
from services.domain.objects import Kind, Phase, Ref
from services.state.cases.releases import Releases, load_releases, revoke_releases
from services.state.cases.sync import overtaken_cases
from services.state.objects.state import ObjectState, load_objects, objects_by
from services.state.outbox.changes import Change, Disposition, changes_by
from services.state.outbox.model import Target
from services.state.passes import Pass, StepResult
from services.state.reconciliation.ledger import is_money
from services.state.reconciliation.payment_money import amounts_of
from services.store.continuity.restores import Restore, latest_restore
from services.store.rows import finder
from services.store.tables.onward import holds, onward

_holds_of = finder(select(holds), holds.c.object_id)
_emitted_for = finder(
    select(*onward.c["order_id", "kind", "object_id"]).where(
        onward.c.event_type == onward.c.kind.concat(f".{Phase.SUCCEEDED}")
    ),
    onward.c.order_id,
)


@dataclass(frozen=True)
class PeriodCharge:
    """A successful payment of a subscription's period."""

    state: ObjectState
    # Refunds and lost disputes have not taken all of it back.
    is_kept: bool


@dataclass
class OutboxContext:
    account: str
    # Whether events are switched on for the account.
    sends: bool
    listening_since: datetime | None
    # The latest change of each object, and of the other charges of its period. It is updated as the
    # pass judges them.
    known: dict[Ref, Change]
    restore: Restore | None = None
    releases: Releases = field(default_factory=dict)
    # The ids of the cases that each held payment has waited for so far.
    waited_for: dict[Ref, list[str]] = field(default_factory=dict)
    # The ids of transfers that are really reversals.
    reversals: set[str] = field(default_factory=set)
    # For each renewal, the other charges of its period.
    same_period: dict[Ref, list[PeriodCharge]] = field(default_factory=dict)
    # For each order with a held second payment, the payments that were emitted for it.
    emitted: dict[str, list[ObjectState]] = field(default_factory=dict)
    # The held payments whose order or subscription has other payments that a rebuild has yet to
    # derive.
    rivals_missing: set[Ref] = field(default_factory=set)

    @property
    def is_catching_up(self) -> bool:
        return self.restore is not None and self.restore.caught_up_at is None


def load_context(pass_: Pass, states: Sequence[ObjectState], found: StepResult) -> OutboxContext:
    connection, account = pass_.connection, pass_.account
    events = pass_.targets.get(Target.EVENTS)
    since = (events and events.listening_since) or pass_.listening_since
    known = changes_by(connection, account, "object_id", {state.object_id for state in states})
    context = OutboxContext(account, events is not None, since, known)
    if not context.sends:
        return context
    context.restore = latest_restore(connection, account)
    unemitted = {
        ref: change for ref, change in known.items() if change.disposition != Disposition.EMITTED
    }
    context.releases = _standing_releases(pass_, unemitted, found.findings)
    twins = {Ref(Kind.REVERSAL, s.object_id) for s in states if s.kind == Kind.TRANSFER}
    context.reversals = {ref.id for ref in load_objects(connection, account, twins)}
    context.same_period = _same_period(pass_, states)
    rivals = {each.state.object_id for some in context.same_period.values() for each in some}
    known |= changes_by(connection, account, "object_id", rivals)
    held = [change for change in unemitted.values() if change.held_for]
    for row in _holds_of(connection, account, [change.object_id for change in held]):
        context.waited_for.setdefault(Ref(row.kind, row.object_id), []).append(row.case_id)
    context.emitted = _emitted_payments(pass_, held)
    context.rivals_missing = _with_rivals_missing(pass_, held, found.checked)
    return context


def _standing_releases(
    pass_: Pass, payments: Collection[Ref], findings: Sequence[Finding]
) -> Releases:
    """Loads the releases, and revokes those whose case this pass is about to reopen."""
    connection, account = pass_.connection, pass_.account
    releases = load_releases(connection, account, payments)
    releasing = {id_ for cases in releases.values() for id_, released in cases.items() if released}
    if releasing and (overtaken := overtaken_cases(pass_, findings, releasing)):
        revoke_releases(connection, overtaken)
        return load_releases(connection, account, payments)
    return releases


def _same_period(pass_: Pass, states: Sequence[ObjectState]) -> dict[Ref, list[PeriodCharge]]:
    connection, account = pass_.connection, pass_.account
    subscriptions = {s.subscription_id for s in states if s.subscription_id and _pays_a_period(s)}
    periods = defaultdict(list)
    for state in objects_by(connection, account, "subscription_id", subscriptions):
        if _pays_a_period(state):
            periods[state.subscription_id, period_number(state.period)].append(state)
    repeated = [charges for charges in periods.values() if len(charges) > 1]
    ids = {charge.object_id for charges in repeated for charge in charges}
    following = defaultdict(list)
    for state in objects_by(connection, account, "payment_id", ids):
        following[state.payment_id].append(state)
    return {
        charge.ref: [
            PeriodCharge(other, bool(amounts_of(other, following[other.object_id]).kept))
            for other in charges
            if other is not charge
        ]
        for charges in repeated
        for charge in charges
    }


def _pays_a_period(state: ObjectState) -> bool:
    paid = state.kind == Kind.PAYMENT and state.phase == Phase.SUCCEEDED and not state.not_found
    has_period = period_number(state.period) is not None
    return paid and bool(state.amount) and has_period and not is_add_on(state)


def _emitted_payments(pass_: Pass, held: Collection[Change]) -> dict[str, list[ObjectState]]:
    """Finds the orders' emitted payments by their messages, as one may have been relinked since."""
    connection, account = pass_.connection, pass_.account
    orders = {c.order_id for c in held if c.order_id and c.held_for == CaseKind.DOUBLE_PAYMENT}
    rows = _emitted_for(connection, account, orders)
    states = load_objects(connection, account, {Ref(row.kind, row.object_id) for row in rows})
    found = defaultdict(list)
    for order_id, kind, id_ in rows:
        if (state := states.get(Ref(kind, id_))) and is_money(state):
            found[order_id].append(state)
    return dict(found)


def _with_rivals_missing(
    pass_: Pass, held: Collection[Change], checked: Collection[Ref]
) -> set[Ref]:
    connection, account = pass_.connection, pass_.account
    found = set()
    for column in ("comparison", "subscription_id"):
        groups = {group for change in held if (group := getattr(change, column))}
        noted = changes_by(connection, account, column, groups)
        missing = noted.keys() - load_objects(connection, account, noted).keys()
        lacking = {getattr(noted[ref], column) for ref in missing if ref not in checked}
        found |= {Ref(c.kind, c.object_id) for c in held if getattr(c, column) in lacking}
    return found
