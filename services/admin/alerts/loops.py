"""The loops that raise and send alerts. Without `[alerts] urls` there are none."""

from services.admin.alerts.cases import CaseWatch, accounts_with_unread_history
from services.admin.alerts.channels import channels_of, hand_out
from services.admin.alerts.troubles import TroubleWatch
from services.admin.alerts.watchdog import StoreWatch, Watchdog
from services.core.desk import Desk
from services.core.loops import Loop
from services.store.continuity.uptime import RECEIVER, WORKER


def alert_loops(desk: Desk) -> list[Loop]:
    """The loops that the worker runs."""
    if not desk.settings.alerts.urls:
        return []
    watches = [
        Loop(f"{name} alerts", CaseWatch(desk, provider).turn, name, [accounts_with_unread_history])
        for name, provider in desk.accounts.items()
    ]
    return [*watches, Loop("troubles", TroubleWatch(desk).turn), *_watching(desk, RECEIVER)]


def watchdog_loops(desk: Desk) -> list[Loop]:
    """The loops that the receiver runs. They report a stalled worker or an unwritable store."""
    if not desk.settings.alerts.urls:
        return []
    store_watch = StoreWatch(desk, channels_of(desk))
    return [*_watching(desk, WORKER), Loop("watching the store", store_watch.turn)]


def _watching(desk: Desk, part: str) -> list[Loop]:
    channels = channels_of(desk)
    return [
        Loop(f"watching the {part}", Watchdog(desk, part).turn),
        Loop("new alerts", lambda _stop: hand_out(desk, channels)),
        *(Loop(channel.name, channel.turn) for channel in channels),
    ]
