"""Warns of targets that have no URL or do not answer, and lets an admin stop sending to one."""

from collections.abc import Iterator

import streamlit as st

from pages.widgets import Tone, _, actor, desk, format_time
from pages.widgets.presses import Feedback, press
from pages.widgets.vocabulary import TARGETS, word
from services.domain.actors import Role
from services.state.deliveries.model import State
from services.state.outbox.model import Target
from services.state.outbox.queries import OnwardFilter, count_onward, list_pauses
from services.state.outbox.stopping import list_targets, stop_sending


def show_targets() -> None:
    targets = list_targets(desk())
    if not targets:
        st.info(_("Nothing is sent to the shop: no account has a relay_url or an events_url."))
    for account, target in targets:
        if not target.url(desk().account(account).settings):
            _show_missing_url(account, target)
    for pause in list_pauses(desk()):
        warning = _(
            "{account}, {target}: the shop has not answered since {since}. Messages wait for it.",
            account=pause.account,
            target=word(TARGETS, pause.target),
            since=format_time(pause.since),
        )
        st.warning(warning, icon=":material/cloud_off:")


def _show_missing_url(account: str, target: Target) -> None:
    def stop() -> Iterator[Feedback]:
        dropped = stop_sending(desk(), actor(), account, target)
        yield Tone.GOOD, _("Sending has stopped. Messages not sent: {count}.", count=dropped)

    warning = _(
        "{account}: this dashboard's configuration has no {setting}. "
        "Messages are still queued, for a worker that has it.",
        account=account,
        setting=f"{target}_url",
    )
    st.warning(warning, icon=":material/link_off:")
    if not actor().may(Role.ADMIN):
        return
    with st.popover(_("Stop sending…")):
        effect = _(
            "The shop will not hear of what happens until {setting} is set again, nor of "
            "payments that are held now. Waiting messages that will not be sent: {count}.",
            setting=f"{target}_url",
            count=count_onward(desk(), OnwardFilter(State.RETRYING, account, target)),
        )
        st.write(effect)
        st.button(_("Stop sending"), key=f"stop_{account}_{target}", on_click=press, args=(stop,))
