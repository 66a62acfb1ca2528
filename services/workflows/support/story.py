"""Everything that belongs with one order or object."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from services.domain.objects import Kind, Ref
from services.state.objects.relations import orphan_key
from services.state.objects.state import ObjectState, load_objects, objects_by
from services.state.orders.keys import by_key, ids_behind
from services.state.orders.records import load_records
from services.store.facts.batches import Source
from services.store.rows import AnyRow, where_in
from services.store.subjects import ORDER
from services.store.tables.facts import order_records


@dataclass
class Story:
    account: str
    subject: Ref
    # Its comparison's key: an order id, unless the payment names no order.
    key: str | None
    # Oldest first.
    states: list[ObjectState]
    records: list[AnyRow] = field(default_factory=list)

    @property
    def focus(self) -> ObjectState | None:
        return next((state for state in self.states if state.ref == self.subject), None)

    @property
    def order_id(self) -> str | None:
        if self.records:
            return str(self.records[-1].order_id)
        if self.key in {orphan_key(state.ref) for state in self.states}:
            return None
        return next((state.order_id for state in self.states if state.order_id), self.key)

    @property
    def refs(self) -> set[Ref]:
        """Its objects, with those that the shop names and nothing has confirmed."""
        named = {Ref(Kind.PAYMENT, r.transaction_id) for r in self.records if r.transaction_id}
        if self.order_id:
            named.add(Ref(Kind.TRANSFER, self.order_id))
        return {self.subject, *named, *(state.ref for state in self.states)}

    @property
    def request_ids(self) -> set[str]:
        pairs = ((record.payment_request_id, record.refund_request_id) for record in self.records)
        return {request_id for pair in pairs for request_id in pair if request_id}


def load_story(connection: Connection, account: str, subject: Ref) -> Story:
    focus = load_objects(connection, account, {subject}).get(subject)
    key = subject.id if subject.kind == ORDER else None
    if focus:
        key = focus.comparison or focus.order_id
    states = [focus] if focus else []
    if key:
        states += objects_by(connection, account, "comparison", [key])
        # A reversal is in no comparison, and its id is its order number.
        states += load_objects(connection, account, {Ref(Kind.REVERSAL, key)}).values()
    if subject.kind == Kind.SUBSCRIPTION:
        states += objects_by(connection, account, "subscription_id", [subject.id])
    payments = {ref.id for ref in (subject, *(s.ref for s in states)) if ref.kind == Kind.PAYMENT}
    states += objects_by(connection, account, "payment_id", payments)
    distinct = {state.ref: state for state in states}.values()
    story = Story(account, subject, key, sorted(distinct, key=lambda s: (s.happened_at, s.ref)))
    if key:
        story.records = _records_of(connection, account, key)
    return story


def _records_of(connection: Connection, account: str, key: str) -> list[AnyRow]:
    """Oldest first, and without those of another order that has the same id."""
    stored = load_records(connection, account, ids_behind([key]))
    own = [each.id for id_, some in stored.items() for each in by_key(id_, some).get(key, ())]
    own += [each.id for each in stored.get(key, ()) if each.source == Source.RENAMED]
    query = select(order_records).order_by(order_records.c.as_of, order_records.c.id)
    return list(where_in(connection, query, order_records.c.id, own))
