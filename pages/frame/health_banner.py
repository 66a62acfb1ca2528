"""The banners that warn, on every screen, that the data may be missing or out of date."""

from collections.abc import Iterator
from time import monotonic

import streamlit as st

from pages.widgets import Link, _, desk, format_relative, link, showing_errors
from pages.widgets.links import is_current_page
from pages.widgets.panels.loading import show_loading
from pages.widgets.panels.setup_steps import TITLES
from services.admin.setup.health import SHOP_SYNC, Health, Poll, load_health
from services.admin.setup.progress import load_progress
from services.store.continuity.uptime import BEAT_EVERY, MAX_GAP

REFRESH_SECONDS = 15
# These screens show the set-up steps in full, so they need no banner about them.
_WITH_STEPS = ("overview", "status")


@st.fragment(run_every=REFRESH_SECONDS)
def show() -> None:
    with showing_errors():
        health = load_health(desk())
        remaining = load_progress(desk()).remaining
        if not _clock_just_jumped():
            if stopped := list(_stopped(health)):
                _banner("error", stopped)
            if late := list(_late(health)):
                _banner("warning", late)
        if not is_current_page("status"):
            show_loading(health.lists)
        if remaining and not any(map(is_current_page, _WITH_STEPS)):
            step = _(TITLES[remaining[0]])
            _banner("info", [_("Set-up is not finished. Next: {step}.", step=step)])


def _banner(kind: str, lines: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        getattr(st, kind)("  \n".join(lines), icon=f":material/{kind}:")
        if not is_current_page("status"):
            link(_("Status"), Link("status"))


def _stopped(health: Health) -> Iterator[str]:
    """Yields a line for each of the receiver and the worker that is not running."""
    receiver, worker = health.receiver, health.worker
    if receiver.seen_at and not receiver.is_up and desk().settings.needs_receiver:
        yield _(
            "The receiver is down (last seen {when}). No notification can arrive.",
            when=format_relative(receiver.seen_at),
        )
    if worker.seen_at and not worker.is_up:
        yield _(
            "The worker has stalled (last seen {when}). What you see may be out of date.",
            when=format_relative(worker.seen_at),
        )
    if not worker.seen_at and (health.waiting_changes or health.waiting_batches):
        yield _("The worker has never run, so what has arrived does not show yet.")


def _late(health: Health) -> Iterator[str]:
    """Yields a line for each delay. If the worker is down, `_stopped` already explains them."""
    if health.is_catching_up:
        yield _("The store was restored and is catching up. Recent payments may be missing.")
    if health.worker.is_up:
        for account, api in health.api_failures.items():
            yield _("Inquiries for {account} are failing: {why}", account=account, why=api.why)
        if health.is_behind:
            yield _("The worker is catching up. The newest data does not show yet.")
        # An account's two lists often fail for one reason, which is then said once.
        yield from dict.fromkeys(filter(None, map(_poll_trouble, health.polls)))


def _poll_trouble(poll: Poll) -> str | None:
    status, account, is_shop = poll.status, poll.account, poll.name == SHOP_SYNC
    if status and (why := status.failure):
        if is_shop:
            return _("The orders of {account} cannot be read: {why}", account=account, why=why)
        return _(
            "The provider's list for {account} cannot be read: {why}", account=account, why=why
        )
    if status and status.succeeded_at and poll.is_stale:
        when = format_relative(status.succeeded_at)
        if is_shop:
            return _("The orders of {account} were last read {when}.", account=account, when=when)
        return _(
            "The provider's list for {account} was last read {when}.", account=account, when=when
        )
    return None


def _clock_just_jumped() -> bool:
    """Whether the clock has just jumped forward, as after sleep or in the demo.

    Every heartbeat looks old after a jump, so the banners wait until the next one is due.
    """
    now = monotonic()
    offset = desk().clock().timestamp() - now
    previous, quiet_until = st.session_state.get("clock_offset", (offset, now))
    if offset - previous > MAX_GAP.total_seconds() / 2:
        quiet_until = now + 1.5 * BEAT_EVERY.total_seconds()
    st.session_state["clock_offset"] = offset, quiet_until
    return bool(now < quiet_until)
