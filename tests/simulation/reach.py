"""Tracks what has reached paydesk, from the traffic alone and without reading its store."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

from tests.simulation.arithmetic import OPEN_DISPUTE, REOPENED

# In an answer, the first of these that an object has is its own id.
ID_FIELDS = ("chargebackId", "acquiringRefundOrderId", "acquiringOrderId", "orderNo", "number")


@dataclass
class Reach:
    """What paydesk has been told. A backup copies this, and a restore puts the copy back."""

    # By id, the place in its history of the newest state that paydesk has had time to read.
    read: dict = field(default_factory=lambda: defaultdict(int))
    # The same for notifications that the receiver has acknowledged or kept as refused.
    knocked: dict = field(default_factory=lambda: defaultdict(int))
    # By id, the place of the last answer, and those that notifications have told of since.
    answered: dict = field(default_factory=lambda: defaultdict(int))
    unanswered: dict = field(default_factory=lambda: defaultdict(set))
    # Bodies: given to the receiver, acknowledged by it, and acknowledged but not yet read.
    offered: set = field(default_factory=set)
    acknowledged: set = field(default_factory=set)
    unread: dict = field(default_factory=dict)
    # The bodies of the notifications whose events paydesk has read in Stripe's list.
    listed: set = field(default_factory=set)
    # Bodies whose acknowledgement also reached the provider. A restore may lose that request.
    confirmed: set = field(default_factory=set)
    # The imports that are not withdrawn, oldest first.
    files: list = field(default_factory=list)

    def offer(self, body, id_, place):
        self.offered.add(body)
        self.unanswered[id_].add(place)

    def knock(self, id_, place):
        self.knocked[id_] = max(self.knocked[id_], place)

    def acknowledge(self, body, id_, place):
        self.knock(id_, place)
        self.acknowledged.add(body)
        self.unread[body] = id_, place

    def catch_up(self, answers=(), listed=()):
        """Notes that paydesk has processed everything that it had, without a fault."""
        for id_, place in (*self.unread.values(), *answers):
            self.read[id_] = max(self.read[id_], place)
        for id_, place in answers:
            self.answered[id_] = place
            self.unanswered.pop(id_, None)
        self.unread.clear()
        self.listed.update(listed)

    def may_have_read(self, answers):
        """Notes answers that came during a fault, which may or may not have been stored."""
        for id_, place in answers:
            self.unanswered[id_].add(place)

    def has_read(self, notification):
        return notification.body in self.acknowledged and notification.body not in self.unread

    def saw_delivered(self, notification):
        is_confirmed = notification.delivered and notification.body in self.confirmed
        return is_confirmed and self.has_read(notification)

    def files_of(self, kind, account="shop"):
        return [file for file in self.files if (file.kind, file.account) == (kind, account)]

    @property
    def statement(self):
        """The statement in force. Each covers the whole run, so the newest replaces the others."""
        return next(reversed(self.files_of("statement")), None)

    @property
    def has_wrong_log(self):
        return any(file.is_wrong for file in self.files_of("log")[-1:])


def states_in(history, document):
    """The id and place of each order and object that an API's answer shows."""
    if isinstance(document, list):
        for each in document:
            yield from states_in(history, each)
    elif isinstance(document, dict):
        id_ = next((document[name] for name in ID_FIELDS if name in document), None)
        if id_ in history.states:
            yield id_, history.place_of(id_, list(document.values()))
        yield from states_in(history, list(document.values()))


def stripe_states_in(history, document):
    """The same for Stripe. An event shows the state of its time, and an object its newest."""
    kind = document.get("object")
    if kind == "list":
        for each in document["data"]:
            yield from stripe_states_in(history, each)
    elif kind == "event":
        sent = history.events[document["id"]]
        yield sent.object_id, history.told[sent]
    elif kind == "charge" and isinstance(document["payment_intent"], dict):
        yield from stripe_states_in(history, document["payment_intent"])
    elif kind in {"payment_intent", "refund", "dispute"}:
        yield document["id"], history.latest(document["id"])


def events_in(history, document):
    """The notifications' bodies of the events on a page of Stripe's list."""
    ids = (each["id"] for each in document.get("data", ()))
    return [history.events[id_].body for id_ in ids if id_ in history.events]


class Beliefs:
    """The states that paydesk may believe: any that is no older than the newest it has read."""

    def __init__(self, history, reach):
        self._history, self._reach = history, reach

    def of_object(self, id_, as_of=None):
        """None stands for not knowing of it. `as_of` is the time that paydesk claims to cover."""
        history, reach = self._history, self._reach
        states, oldest = history.states[id_], reach.read[id_]
        if as_of:
            oldest = max(oldest, history.place_at(id_, as_of))
        if id_ in history.world.waffo.books.chargebacks:
            # A case has no update time. So a late notification may open it, and a reopened one
            # stays open, until an inquiry says otherwise.
            late = [states[place] for place in sorted(reach.unanswered[id_])]
            if (answer := states[reach.answered[id_]]) and answer.status == REOPENED:
                late.append(answer)
            return [*states[oldest:], *(each for each in late if each.status in OPEN_DISPUTE)]
        row = reach.statement and reach.statement.rows.get(id_)
        if not row:
            return states[oldest:]
        # A statement's amount counts only if the provider itself has reported nothing.
        filed = [] if reach.read[id_] else [states[row.place]._replace(amount=abs(row.amount))]
        return [*states[max(oldest, row.place) :], *filed]

    def of_order(self, number, as_of=None):
        oldest = self._reach.read[number]
        if as_of:
            oldest = max(oldest, self._history.place_at(number, as_of))
        # A file outranks the connected shop only until its next reading.
        filed = [f.rows[number] for f in self._reach.files_of("orders") if number in f.rows]
        return [*self._history.states[number][oldest:], *filed[-1:]]

    def of_objects(self, objects):
        """Each belief is a state for each of the objects that it knows of."""
        for states in product(*(self.of_object(each.id) for each in objects)):
            yield {each: state for each, state in zip(objects, states, strict=True) if state}
