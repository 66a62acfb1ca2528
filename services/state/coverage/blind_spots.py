"""Finds the gaps that may still hide a notification. Only an account with none is all clear."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

from sqlalchemy import Connection, exists, literal_column, or_, select

from services.core.desk import Desk, listening_since
from services.domain.objects import CLOSED, Kind
from services.domain.retry_schedule import RetrySchedule
from services.domain.spans import Span
from services.providers.base import Provider
from services.providers.lists import EVENTS
from services.state.coverage.gaps import Gap, GapKind
from services.state.coverage.lists import HISTORY, LISTING, load_listed
from services.state.coverage.receiver import load_gaps
from services.state.coverage.refusals import dropped_some, is_denied
from services.state.coverage.retries import never_through, not_yet_through
from services.state.coverage.sources import Coverage, load_coverage
from services.store.facts.batches import Source
from services.store.periodic import periodic_status
from services.store.rows import of_account
from services.store.tables.facts import batches
from services.store.tables.state import deliveries, objects
from services.store.tables.work import backlogs
from services.store.types import EPOCH

# With no notifications to rely on, a list of events that is older than this is out of date.
FEED_STALE_AFTER = timedelta(minutes=30)


class Remedy(StrEnum):
    """The step that settles a blind spot. The members are in order of urgency."""

    # The gap has not ended, so its cause must be repaired first.
    REPAIR = "repair"
    IMPORT_LOG = "import_log"
    # A complete log names missed notifications, and the provider has yet to answer about them.
    INQUIRE = "inquire"
    READ_LIST = "read_list"
    IMPORT_STATEMENT = "import_statement"
    # The provider's retries will bring everything.
    WAIT = "wait"


@dataclass(frozen=True)
class BlindSpot:
    """An account's gaps of one kind that have one remedy."""

    account: str
    remedy: Remedy
    # Oldest first.
    gaps: list[Gap]

    @property
    def kind(self) -> str:
        return self.gaps[0].kind

    @property
    def started_at(self) -> datetime:
        return self.gaps[0].started_at

    @property
    def ended_at(self) -> datetime | None:
        return self.gaps[-1].ended_at


def all_blind_spots(
    desk: Desk,
    account: str | None = None,
    start: datetime | None = None,
    end: datetime | None = None,
) -> list[BlindSpot]:
    """The blind spots of one account or of all, the most urgent first."""
    names = [name for name in desk.accounts if account in {None, name}]
    with desk.db.read() as connection:
        spots = [spot for name in names for spot in blind_spots(desk, connection, name, start, end)]
    return sorted(spots, key=_urgency)


def blind_spots(
    desk: Desk,
    connection: Connection,
    account: str,
    start: datetime | None = None,
    end: datetime | None = None,
) -> list[BlindSpot]:
    """The blind spots that overlap the period, the most urgent first."""
    provider, now = desk.accounts.get(account), desk.clock()
    if provider is None:
        return []
    unlisted = [
        BlindSpot(account, Remedy.READ_LIST, [gap])
        for gap in _unlisted(connection, provider, now)
        if gap.overlaps(start, end)
    ]
    if not provider.settings.notified:
        return unlisted
    if listening_since(connection, provider) is None:
        not_started = BlindSpot(account, Remedy.REPAIR, [Gap(GapKind.NOT_STARTED, EPOCH, None)])
        return [not_started, *unlisted]
    gaps = load_gaps(desk, connection, account, now)
    # A refused request that was kept shows as a delivery, so refusals hide something only if
    # requests were dropped.
    hiding = [g for g in gaps if g.kind != GapKind.REFUSALS or dropped_some(connection, account, g)]
    evidence = _Evidence(connection, provider, hiding, now)
    alike = defaultdict(list)
    for gap in gaps:
        if gap.overlaps(start, end) and (remedy := evidence.remedy_for(gap)):
            alike[gap.kind, remedy].append(gap)
    spots = [BlindSpot(account, remedy, some) for (_, remedy), some in alike.items()]
    return sorted(spots + unlisted, key=_urgency)


def _unlisted(connection: Connection, provider: Provider, now: datetime) -> Iterator[Gap]:
    """The history that is not loaded, and the time since the only source of news fell silent."""
    if not provider.lists:
        return
    positions = load_listed(connection, provider.name).positions
    needed = [positions[kind] for kind in (provider.payment_kind, Kind.REFUND) if kind in positions]
    if holes := [hole for position in needed for hole in position.unloaded]:
        yield Gap(GapKind.UNLISTED, min(holes)[0], max(end for _, end in holes))
    if provider.listens:
        return
    feed = positions.get(EVENTS)
    read_until = feed.spans.reach(feed.wanted_from) if feed else None
    if read_until is None or now - read_until > FEED_STALE_AFTER:
        yield Gap(
            GapKind.UNLISTED, read_until or (feed.wanted_from if feed else now - HISTORY), None
        )


def log_reaches_back_to(provider: Provider, now: datetime) -> datetime | None:
    """The oldest time that the provider's delivery log still has, or None if it keeps no log."""
    log = provider.delivery_log
    return now - timedelta(days=log.kept_days) if log else None


def _urgency(spot: BlindSpot) -> int:
    return list(Remedy).index(spot.remedy)


@dataclass(frozen=True)
class _Evidence:
    connection: Connection
    provider: Provider
    hiding: list[Gap]
    now: datetime

    def remedy_for(self, gap: Gap) -> Remedy | None:
        """Returns None once every notification that was sent during the gap is known."""
        if gap.ended_at is None:
            # The incident stays open, but a list of events that is up to date leaves none hidden.
            is_made_up = gap.kind == GapKind.SILENCE and self._feed_is_current(gap.started_at)
            return None if is_made_up else Remedy.REPAIR
        if gap not in self.hiding:
            return None
        whole = gap.started_at, gap.ended_at
        # The provider does not retry what was acknowledged before a restore, so the whole gap
        # counts.
        unheard = whole if gap.kind == GapKind.RESTORE else _part_of(whole, self._unheard)
        if unheard is None or self._is_listed(unheard):
            return None
        if self._sources.delivery_log.covers(*unheard):
            return Remedy.INQUIRE if self._log_awaits_answers(unheard) else None
        if gap.kind != GapKind.RESTORE and _part_of(whole, self._lost) is None:
            return Remedy.WAIT
        if self.provider.payment_kind in self.provider.listable:
            return Remedy.READ_LIST
        oldest_logged = log_reaches_back_to(self.provider, self.now)
        if oldest_logged and unheard[0] >= oldest_logged:
            return Remedy.IMPORT_LOG
        on_statements = self._sources.statements_rule_out(unheard[0])
        return None if on_statements and on_statements >= unheard[1] else Remedy.IMPORT_STATEMENT

    @cached_property
    def _sources(self) -> Coverage:
        return load_coverage(self.connection, self.provider.name)

    @cached_property
    def _lost(self) -> list[Span]:
        return never_through(self._blocked, self._schedule)

    @cached_property
    def _unheard(self) -> list[Span]:
        return not_yet_through(self._blocked, self._schedule, self.now)

    @property
    def _blocked(self) -> list[Span]:
        return [(gap.started_at, gap.ended_at or self.now) for gap in self.hiding]

    @property
    def _schedule(self) -> RetrySchedule:
        # In `beside` mode paydesk gets only copies, and a copy that fails may never be sent again.
        if self.provider.settings.mode == "beside":
            return RetrySchedule(horizon=timedelta(0))
        return self.provider.require_webhooks().retry_schedule()

    def _feed_is_current(self, since: datetime) -> bool:
        read_until = self._sources.listed.spans(EVENTS).reach(since)
        return read_until is not None and self.now - read_until <= FEED_STALE_AFTER

    def _is_listed(self, span: Span) -> bool:
        if self.provider.feed:
            listed, kinds = self._sources.listed, (self.provider.payment_kind, Kind.REFUND)
            has_objects = all(listed.spans(kind).covers(*span) for kind in kinds)
            return has_objects or listed.spans(EVENTS).covers(*span)
        listed_at = self._listed_at
        return listed_at is not None and listed_at >= span[1]

    @cached_property
    def _listed_at(self) -> datetime | None:
        """When the provider last listed every payment or transfer."""
        if self.provider.payment_kind not in self.provider.listable:
            return None
        listing = periodic_status(self.connection, self.provider.name, LISTING)
        return listing.succeeded_at if listing else None

    def _log_awaits_answers(self, span: Span) -> bool:
        """Whether the log names objects that still need an inquiry.

        Its rows have no order or status.
        """
        account = self.provider.name
        being_read = exists().where(
            backlogs.c.account == account,
            batches.c.id == backlogs.c.batch_id,
            batches.c.source == Source.DELIVERY_LOG,
        )
        known = exists().where(
            *(deliveries.c[key.name] == key for key in objects.primary_key),
            or_(objects.c.phase.in_(CLOSED), objects.c.answered_at >= deliveries.c.started_at),
        )
        unanswered = select(deliveries.c.slot).where(
            # The values are literals, because the partial index is not used for bound ones.
            deliveries.c.state != literal_column("'delivered'"),
            of_account(deliveries, account),
            deliveries.c.started_at.between(*span),
            deliveries.c.kind.in_([self.provider.payment_kind, Kind.REFUND]),
            deliveries.c.log_as_of.is_not(None),
            ~deliveries.c.stored,
            ~known,
            ~is_denied(deliveries),
        )
        return bool(self.connection.scalar(select(or_(being_read, unanswered.exists()))))


def _part_of(whole: Span, spans: list[Span]) -> Span | None:
    """The part of `whole` from its first to its last moment that lies in one of the spans."""
    inside = [(start, end) for start, end in spans if start < whole[1] and end > whole[0]]
    return (max(inside[0][0], whole[0]), min(inside[-1][1], whole[1])) if inside else None
