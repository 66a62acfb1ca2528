"""Making things happen in the demo, each with a link to where it shows."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

import streamlit as st

from pages.widgets import Link, _, desk, format_time, link, runtime
from services.demo.controls import Demo

demo: Demo = runtime().demo
links_by_lever: dict[str, dict[str, Link]] = st.session_state.setdefault("lever_links", {})


def lever(
    name: str,
    label: str,
    story: str,
    act: Callable[[], str | None],
    results: Callable[[str | None], dict[str, Link]],
) -> None:
    """The links stay until the next pull, so they survive a visit to another page."""
    with st.container(border=True, height="stretch"):
        pulled = st.button(label, key=f"lever_{name}", width="stretch")
        st.caption(story)
        if pulled:
            with st.spinner(_("Working…")):
                links_by_lever[name] = results(act())
            st.rerun()
        for text, target in links_by_lever.get(name, {}).items():
            link(text, target)


def reset() -> None:
    demo.reset()
    # They name orders that are gone.
    links_by_lever.clear()


def trace(order_id: str | None) -> dict[str, Link]:
    return {_("Trace order {id}", id=order_id): Link("trace", ref=order_id)} if order_id else {}


def also(text: str, target: Link) -> Callable[[str | None], dict[str, Link]]:
    return lambda order_id: trace(order_id) | {text: target}


st.caption(
    _(
        "Waffo, 6MM and the shop are stand-ins on this machine; paydesk is the real thing. "
        "To try a refund's approval, switch person in the sidebar."
    )
)

first, second, third = st.columns(3)
with first:
    story = _("A customer pays. The notification arrives, and paydesk relays it to the shop.")
    lever("pay", _("Take a payment"), story, demo.take_payment, trace)
with second:
    story = _("A customer pays, but no notification gets through. 16 minutes pass.")
    retrying = also(_("Still retrying"), Link("deliveries", state="retrying"))
    lever("lose", _("Lose a notification"), story, demo.lose_notification, retrying)
with third:
    story = _("A customer pays one order twice. 16 minutes pass.")
    case = also(_("Exceptions"), Link("exceptions", kind="double_payment"))
    lever("twice", _("Pay twice"), story, demo.pay_twice, case)

first, second, third = st.columns(3)
with first:
    incidents = also(_("Incidents"), Link("recovery", view="incidents"))
    if demo.receiver_is_up:
        story = _("The receiver stops, and a customer pays. 16 minutes pass.")
        lever("endpoint", _("Take the endpoint down"), story, demo.take_endpoint_down, incidents)
    else:
        story = _("The receiver is down. Move the clock on by a day to let the retries run out.")
        lever("endpoint", _("Bring the endpoint up"), story, demo.bring_endpoint_up, incidents)
with second:
    refused = also(_("Refused requests"), Link("recovery", view="refused"))
    if demo.key_is_current:
        story = _("Waffo signs with a key that paydesk does not have, and a customer pays.")
        lever("key", _("Rotate the key"), story, demo.rotate_key, refused)
    else:
        story = _("Notifications are being refused. Add the key, then check them again.")
        lever("key", _("Add the new key"), story, demo.install_key, refused)
with third:
    lever(
        "chargeback",
        _("Open a chargeback"),
        _("A cardholder disputes a payment. Evidence is due in two days."),
        demo.open_chargeback,
        lambda case_id: {_("Chargebacks"): Link("chargebacks", case=case_id)},
    )

first, second, third = st.columns(3)
overview = also(_("Overview"), Link("overview"))
now = _("It is {time} in the demo.", time=format_time(desk().clock()))
with first:
    hour = partial(demo.move_clock, timedelta(hours=1))
    lever("hour", _("Move the clock on an hour"), now, hour, overview)
with second:
    story = _("Retries run out after a day, and deadlines come closer.")
    day = partial(demo.move_clock, timedelta(hours=25))
    lever("day", _("Move the clock on a day"), story, day, overview)
with third:
    story = _("Start again with thirty fresh days of history. It takes some seconds.")
    lever("reset", _("Reset the demo"), story, reset, overview)
