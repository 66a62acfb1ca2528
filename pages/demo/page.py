"""The Demo screen: buttons that make something happen, with links to where it shows."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

import streamlit as st

from pages.widgets import Link, _, desk, format_time, link, runtime
from services.demo.controls import Demo

demo: Demo = runtime().demo
links_by_control: dict[str, dict[str, Link]] = st.session_state.setdefault("control_links", {})


def control(
    name: str,
    label: str,
    caption: str,
    act: Callable[[], str | None],
    results: Callable[[str | None], dict[str, Link]],
) -> None:
    """Draws one button. Its result links are kept, so they survive a visit to another screen."""
    with st.container(border=True, height="stretch"):
        pressed = st.button(label, key=f"control_{name}", width="stretch")
        st.caption(caption)
        if pressed:
            with st.spinner(_("Working…")):
                links_by_control[name] = results(act())
            st.rerun()
        for text, target in links_by_control.get(name, {}).items():
            link(text, target)


def reset() -> None:
    demo.reset()
    # The links lead to orders that the reset has removed.
    links_by_control.clear()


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
    caption = _("A customer pays. The notification arrives, and paydesk relays it to the shop.")
    control("pay", _("Take a payment"), caption, demo.take_payment, trace)
with second:
    caption = _("A customer pays, but no notification gets through. 16 minutes pass.")
    retrying = also(_("Still retrying"), Link("deliveries", state="retrying"))
    control("lose", _("Lose a notification"), caption, demo.lose_notification, retrying)
with third:
    caption = _("A customer pays one order twice. 16 minutes pass.")
    case = also(_("Exceptions"), Link("exceptions", kind="double_payment"))
    control("twice", _("Pay twice"), caption, demo.pay_twice, case)

first, second, third = st.columns(3)
with first:
    incidents = also(_("Incidents"), Link("recovery", view="incidents"))
    if demo.receiver_is_up:
        caption = _("The receiver stops, and a customer pays. 16 minutes pass.")
        control(
            "endpoint", _("Take the endpoint down"), caption, demo.take_endpoint_down, incidents
        )
    else:
        caption = _("The receiver is down. Move the clock on by a day to let the retries run out.")
        control("endpoint", _("Bring the endpoint up"), caption, demo.bring_endpoint_up, incidents)
with second:
    refused = also(_("Refused requests"), Link("recovery", view="refused"))
    if demo.key_is_current:
        caption = _("Waffo signs with a key that paydesk does not have, and a customer pays.")
        control("key", _("Rotate the key"), caption, demo.rotate_key, refused)
    else:
        caption = _("Notifications are being refused. Add the key, then check them again.")
        control("key", _("Add the new key"), caption, demo.install_key, refused)
with third:
    control(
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
    control("hour", _("Move the clock on an hour"), now, hour, overview)
with second:
    caption = _("Retries run out after a day, and deadlines come closer.")
    day = partial(demo.move_clock, timedelta(hours=25))
    control("day", _("Move the clock on a day"), caption, day, overview)
with third:
    caption = _("Start again with thirty fresh days of history. It takes some seconds.")
    control("reset", _("Reset the demo"), caption, reset, overview)
