"""Polling the lists that a provider offers, to find what nobody announced."""

from datetime import datetime, timedelta
from threading import Event

from services.core.desk import Desk
from services.domain.errors import CouldNotCheck, InputError
from services.domain.objects import Kind
from services.providers.base import Provider
from services.state.coverage.lists import EVENT_FEED, LISTING
from services.state.inquiry.asking import record_listing, unreadable
from services.state.inquiry.lists import ListReader
from services.state.inquiry.pacer import api_for
from services.store.periodic import PeriodicJob

__all__ = ["EVENT_FEED", "EVERY", "FEED_EVERY", "LISTING", "feed_job", "list_period", "listing_job"]

EVERY = timedelta(hours=1)
FEED_EVERY = timedelta(minutes=5)
# Chargebacks are always listed this far back, because a closed one can reopen, and no document
# says which of its times the list filters by.
CHARGEBACKS_BACK = timedelta(days=180)
FIRST_BACK = timedelta(days=30)
OVERLAP = timedelta(days=1)
# A provider's clock may be ahead of ours, or its zone misread.
AHEAD = timedelta(days=1)


def feed_job(desk: Desk, provider: Provider, stop: Event | None = None) -> PeriodicJob:
    reader = ListReader(desk, provider, stop)
    return PeriodicJob(provider.name, EVENT_FEED, FEED_EVERY, lambda _since: reader.read_events())


def listing_job(desk: Desk, provider: Provider, stop: Event | None = None) -> PeriodicJob:
    def poll(last_polled_at: datetime | None) -> None:
        if provider.lists:
            ListReader(desk, provider, stop).read_all()
            return
        now = desk.clock()
        start = last_polled_at - OVERLAP if last_polled_at else now - FIRST_BACK
        if Kind.CHARGEBACK in provider.listable:
            start = min(start, now - CHARGEBACKS_BACK)
        list_period(desk, provider, start, now + AHEAD)

    return PeriodicJob(provider.name, LISTING, EVERY, poll)


def list_period(desk: Desk, provider: Provider, start: datetime, end: datetime) -> None:
    if provider.listing is None:
        return
    asked_at = desk.clock()
    try:
        for page in provider.listing.list_objects(api_for(desk, provider), start, end):
            with desk.db.write() as connection:
                record_listing(desk, connection, provider.name, page, asked_at)
            asked_at = desk.clock()
    except InputError as error:
        raise CouldNotCheck("{why}", why=unreadable(error)) from None
