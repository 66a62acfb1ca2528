"""The times for which the provider's own lists have been read in full."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection, and_, bindparam, select

from services.domain.spans import Span, Spans
from services.domain.text import Message
from services.providers.base import Provider
from services.providers.lists import EVENTS, is_refusal
from services.store.tables.lists import list_positions, listed_spans

# The periodic jobs that read the lists of objects, and the list of events.
LISTING, EVENT_FEED = "listing", "event feed"

# The first load goes back this far.
HISTORY = timedelta(days=90)
# A payment may be this much older than its order, as when the shop stores an order once it is paid.
BEFORE_THE_ORDER = timedelta(days=1)
# An event may show in the list this much later than it was created.
EVENT_LAG = timedelta(minutes=5)
# The shop's clock, the provider's and ours may differ by this much.
CLOCK_SKEW = timedelta(minutes=1)


@dataclass(frozen=True)
class ListPosition:
    """A row of `list_positions`, whose definition explains each field, and its spans."""

    wanted_from: datetime
    began_at: datetime
    items_read: int
    failure: Message | None
    changed_from: datetime | None
    spans: Spans

    @property
    def newest(self) -> Span | None:
        return max(self.spans.spans, default=None)

    @property
    def unloaded(self) -> list[Span]:
        return self.spans.missing(self.wanted_from, self.began_at)

    @property
    def loaded_share(self) -> float:
        left = sum((end - start for start, end in self.unloaded), timedelta(0))
        return 1 - left / (self.began_at - self.wanted_from) if left else 1.0


@dataclass(frozen=True)
class Listed:
    """An account's lists, by name. A list that no worker has begun is not among them."""

    positions: Mapping[str, ListPosition] = field(default_factory=dict)

    def spans(self, name: str) -> Spans:
        return self.positions[name].spans if name in self.positions else Spans()

    def until(self, kind: str, since: datetime) -> datetime | None:
        """The time up to which every object of the kind that was made from `since` on is known.

        It is None until all later history is loaded, as the object that matters may be in that.
        """
        position = self.positions.get(kind)
        reached = position.spans.reach(since) if position else None
        if position is None or reached is None or reached < position.began_at:
            return None
        followed_until = self.spans(EVENTS).reach(reached)
        return max(reached, followed_until - EVENT_LAG) if followed_until else reached

    def rules_out(self, kind: str, since: datetime, at: datetime) -> bool:
        """Whether an object that the shop dates from `since` to `at` would be known by now."""
        until = self.until(kind, since - BEFORE_THE_ORDER)
        return until is not None and until >= at + CLOCK_SKEW

    def lacks(self, kind: str, since: datetime) -> bool:
        """Whether that time is in the history to be loaded, and some of what follows it is not."""
        position = self.positions.get(kind)
        if position is None or not position.wanted_from <= since <= position.began_at:
            return False
        return not position.spans.covers(since, position.began_at)

    def is_before(self, kind: str, since: datetime) -> bool:
        """Whether that time is from before the list was begun, and the load has not reached it."""
        position = self.positions.get(kind)
        return bool(position and since < position.began_at and not self.until(kind, since))

    def lacks_ties(self, provider: Provider, since: datetime) -> bool:
        """Whether a list that tells payments' orders has yet to be loaded from that time on.

        A list that the key may not read is not waited for, as the merchant may have no use for it.
        """
        return any(
            self.lacks(each.name, since) and not is_refusal(self.positions[each.name].failure)
            for each in provider.lists
            if each.ties_payments
        )

    def is_loading(self, provider: Provider, kind: str, at: datetime) -> bool:
        """Whether that time is in a history that is not all loaded, so that asking can wait."""
        if kind not in self.positions:
            return any(each.name == kind for each in provider.lists)
        position = self.positions[kind]
        return position.wanted_from <= at <= position.began_at and bool(position.unloaded)

    def follows_changes(self, provider: Provider) -> bool:
        """Whether events show what changes. A feed that fails catches up, if it ever worked."""
        feed = self.positions.get(EVENTS)
        has_never_worked = feed is not None and feed.failure is not None and feed.newest is None
        return provider.feed is not None and not has_never_worked


_POSITIONS = (
    select(*list_positions.c, *listed_spans.c["start_at", "end_at"])
    .outerjoin_from(
        list_positions,
        listed_spans,
        and_(*(listed_spans.c[key.name] == key for key in list_positions.primary_key)),
    )
    .where(list_positions.c.account == bindparam("account"))
    .order_by(listed_spans.c.start_at)
)


def load_listed(connection: Connection, account: str) -> Listed:
    rows, spans = {}, defaultdict(list)
    for row in connection.execute(_POSITIONS, {"account": account}):
        rows[row.name] = row
        if row.start_at:
            spans[row.name].append((row.start_at, row.end_at))
    return Listed(
        {
            name: ListPosition(
                row.wanted_from,
                row.began_at,
                row.items_read,
                row.failure,
                row.changed_from,
                Spans(tuple(spans[name])),
            )
            for name, row in rows.items()
        }
    )


@dataclass(frozen=True)
class ListProgress:
    title: Message
    # It is None until a worker has begun the list.
    position: ListPosition | None

    @property
    def is_loaded(self) -> bool:
        return self.position is not None and not self.position.unloaded

    @property
    def is_under_way(self) -> bool:
        return self.position is not None and not (self.is_loaded or self.position.failure)


def list_progress(connection: Connection, provider: Provider) -> list[ListProgress]:
    """How far each list of objects has been loaded, in the order of loading."""
    positions = load_listed(connection, provider.name).positions
    return [ListProgress(each.title, positions.get(each.name)) for each in provider.lists]
