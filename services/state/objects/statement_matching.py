"""Matches each statement row with the object that it is about.

Many statements put the payment's id on the rows of its refunds and disputes. Such a row is paired
with a refund or dispute that is known by its own id. A row that finds none becomes an object under
a stand-in id, until the real one is heard of.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from services.domain.objects import MOVED_AMOUNT, OF_A_PAYMENT, STAND_IN_MARK, Kind, Phase, Ref
from services.domain.provenance import InquiryOutcome
from services.state.coverage.sources import BOOKING_LAG
from services.state.objects.aliases import load_by_any_id
from services.state.objects.bookings import Placed, named_on_statements
from services.state.objects.facts import Facts, Observation
from services.state.objects.judgement import judge
from services.state.objects.state import ObjectState, load_objects, objects_by
from services.state.objects.statement_rows import Rows, Statements, give_rows, take_rows, time_of
from services.state.passes import Pass


@dataclass
class Placing:
    """Loads some objects' facts, each with only its own current statement rows."""

    pass_: Pass
    facts: dict[Ref, Facts] = field(default_factory=dict)
    placed: list[Placed] = field(default_factory=list)
    _rows: dict[Ref, list[Observation]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._statements = Statements(self.pass_.connection, self.pass_.account)

    def gather(self, refs: Collection[Ref], stored: Mapping[Ref, ObjectState]) -> None:
        """Loads these objects, and the refunds and disputes that compete for the same rows."""
        self._load(refs)
        families = self._families(stored)
        while others := set(families).union(*families.values()) - self.facts.keys():
            self._load(others)
            families = self._families(stored)
        shared = self._with_payments_ids(families)
        for ref, rows in self._rows.items():
            if ref not in shared:
                sifted = self._statements.sift(rows, several=ref.kind == Kind.CHARGEBACK)
                self._place(ref, sifted, [ref] * len(sifted.standing))
        for ref in shared:
            sifted = self._statements.sift(self._rows[ref], several=True)
            self._place(ref, sifted, self._owners(ref, sifted.standing, families[ref]))
        if shared:
            self._drop_twins()

    def _load(self, refs: Collection[Ref]) -> None:
        missing = sorted(ref for ref in refs if ref not in self.facts)
        for ref, facts in load_by_any_id(
            self.pass_.connection, self.pass_.account, missing
        ).items():
            self.facts[ref] = facts
            if rows := take_rows(facts):
                self._rows[ref] = rows

    def _families(self, stored: Mapping[Ref, ObjectState]) -> dict[Ref, set[Ref]]:
        """Maps each statement id that may be a payment's to that payment's refunds or disputes."""
        connection, account = self.pass_.connection, self.pass_.account
        children = [ref for ref in self.facts if ref.kind in OF_A_PAYMENT]
        ties = [
            (Ref(ref.kind, payment_id), ref)
            for ref in children
            for payment_id in self._payment_ids(ref, stored.get(ref))
        ]
        heads = {ref for ref in children if ref in self._rows}
        heads |= named_on_statements(connection, account, {*children, *(h for h, _ in ties)})
        siblings = objects_by(connection, account, "payment_id", {head.id for head in heads})
        ties += [(Ref(state.kind, state.payment_id or ""), state.ref) for state in siblings]
        families: dict[Ref, set[Ref]] = {head: set() for head in heads}
        for head, member in ties:
            if head in families and member != head:
                families[head].add(member)
        return families

    def _payment_ids(self, ref: Ref, stored: ObjectState | None) -> set[str]:
        facts = self.facts[ref]
        said = [each.snapshot for each in (*facts.observations, *self._rows.get(ref, ()))]
        said += [event.snapshot for event in facts.events]
        return {s.payment_id for s in (*said, stored) if s and s.payment_id}

    def _with_payments_ids(self, families: Mapping[Ref, set[Ref]]) -> set[Ref]:
        heads = [head for head in families if head in self._rows and not self._is_known(head)]
        wanted = {Ref(Kind.PAYMENT, head.id) for head in heads}
        payments = load_objects(self.pass_.connection, self.pass_.account, wanted)
        return {
            head
            for head in heads
            if Ref(Kind.PAYMENT, head.id) in payments
            or any(self._is_known(member) for member in families[head])
            or _show_a_shared_id(head, self._rows[head])
        }

    def _is_known(self, ref: Ref) -> bool:
        """Whether the provider has used this id in a notification or an answer."""
        facts = self.facts[ref]
        return any(event.counts for event in facts.events) or any(
            seen.outcome == InquiryOutcome.FOUND for seen in facts.observations
        )

    def _owners(self, head: Ref, rows: Sequence[Observation], family: set[Ref]) -> list[Ref]:
        provider = self.pass_.provider
        states = (judge(provider, self.facts[member]) for member in sorted(family))
        known = [state for state in states if state and state.payment_id == head.id]

        def may_be(row: Observation, state: ObjectState) -> bool:
            has_failed = provider.phase(head.kind, row.snapshot.status) is Phase.FAILED
            # One file does not have a refund under two ids.
            files = {own.batch_id for own in self._rows.get(state.ref, ())}
            is_other = head.kind == Kind.REFUND and row.batch_id in files
            return has_failed == (state.phase == Phase.FAILED) and not is_other

        paired = _pair(rows, known, may_be)
        owners = []
        for position in range(len(rows)):
            # All the rows of a dispute, such as its debit and its return, are one case.
            number = 1 if head.kind == Kind.CHARGEBACK else position + 1
            stand_in = Ref(head.kind, f"{head.id}{STAND_IN_MARK}{number}")
            owners.append(paired.get(position, stand_in))
            if position not in paired:
                # An inquiry about this id can only say "not found", which means nothing.
                self.facts[stand_in] = Facts()
        return owners

    def _place(self, ref: Ref, rows: Rows, owners: Sequence[Ref]) -> None:
        for row, owner in zip(rows.standing, owners, strict=True):
            if owner != ref:
                snapshot = replace(row.snapshot, object_id=owner.id, payment_id=ref.id)
                row = replace(row, snapshot=snapshot)
            give_rows(self.facts[owner], [row])
            self.placed.append(Placed(ref, row, owner))
        self.placed += [Placed(ref, row, None, dropped=True) for row in rows.dropped]

    def _drop_twins(self) -> None:
        """Drops the older row where one file has a movement under its own id and one under its
        payment's.
        """
        twins = defaultdict(list)
        for placed in self.placed:
            if placed.owner:
                moved = Decimal(placed.row.snapshot.details.get(MOVED_AMOUNT, 0))
                twins[placed.owner, moved].append(placed)
        age = self._statements.age
        for (owner, _), rows in twins.items():
            newest = max(rows, key=lambda placed: age(placed.row))
            for placed in rows:
                if placed.ref != newest.ref and age(placed.row) < age(newest.row):
                    self.facts[owner].observations.remove(placed.row)
                    placed.owner, placed.dropped = None, True


def _show_a_shared_id(head: Ref, rows: Sequence[Observation]) -> bool:
    """Whether the rows' id is a payment's: they say so, or several refunds in a file share it."""
    if named := {row.snapshot.payment_id for row in rows} - {None}:
        return head.id in named
    distinct = {(row.batch_id, time_of(row), row.snapshot.amount) for row in rows}
    return head.kind == Kind.REFUND and max(Counter(row[0] for row in distinct).values()) > 1


def _pair(
    rows: Sequence[Observation],
    known: Sequence[ObjectState],
    may_be: Callable[[Observation, ObjectState], bool],
) -> dict[int, Ref]:
    """Maps rows' positions to objects.

    Equal amounts pair first, and among those the nearest in time.
    """
    options = sorted(
        (row.snapshot.amount != state.amount, abs(time_of(row) - state.happened_at), n, state.ref)
        for n, row in enumerate(rows)
        for state in known
        if may_be(row, state)
    )
    paired: dict[int, Ref] = {}
    taken: set[Ref] = set()
    for other_amount, distance, position, ref in options:
        # A refund has only one row. A row with another amount, booked days apart, is another
        # refund.
        unfit = ref.kind == Kind.REFUND and (
            ref in taken or (other_amount and distance > BOOKING_LAG)
        )
        if position not in paired and not unfit:
            paired[position] = ref
            taken.add(ref)
    return paired
