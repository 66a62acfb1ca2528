"""Watching for incidents, and following up those that have ended."""

from datetime import datetime

from services.core.desk import Desk
from services.core.loops import Loop, periodic_loop
from services.providers.base import Provider
from services.state.deliveries.step import failures_known_to_the_shop
from services.state.incidents.inquiries import inquire_after_incidents
from services.state.incidents.step import CHECK_EVERY, INCIDENTS
from services.state.projection import deriving
from services.store.dirty import mark_dirty
from services.store.periodic import PeriodicJob


def incident_loops(desk: Desk) -> list[Loop]:
    return [_watch(desk, provider) for provider in desk.accounts.values()]


def _watch(desk: Desk, provider: Provider) -> Loop:
    def look(_last_look: datetime | None) -> None:
        with deriving(desk, provider.name, INCIDENTS) as connection:
            known = failures_known_to_the_shop(connection, provider.name, desk.clock())
            mark_dirty(connection, provider.name, known)
        inquire_after_incidents(desk, provider)

    return periodic_loop(desk, PeriodicJob(provider.name, "incidents", CHECK_EVERY, look))
