"""What paydesk has sent to the shop, and what it is holding back."""

import streamlit as st

from pages.widgets import (
    Column,
    Link,
    Tone,
    _,
    desk,
    figure,
    format_time,
    paged_table,
    view_filter,
    watch_for_new_data,
)
from pages.widgets.onward.table import TARGETS, show_onward
from pages.widgets.vocabulary import CASE_KINDS, word
from services.deliveries.model import State
from services.domain.findings import CaseKind
from services.domain.money import money
from services.outbox.model import Target
from services.outbox.queries import (
    OnwardFilter,
    count_held,
    count_onward,
    latest_activity,
    list_held,
    list_pauses,
)
from services.store.rows import AnyRow


def why_held(row: AnyRow) -> str:
    cancelled = row.held_for == CaseKind.PAID_NOT_RECORDED
    return _("Order cancelled") if cancelled else word(CASE_KINDS, row.held_for)


def case_of(row: AnyRow) -> Link:
    return Link("exceptions", case=row.case_id) if row.case_id else Link("trace", ref=row.object_id)


def show_held(total: int) -> None:
    st.caption(_("The shop hears of these once you choose Update on the exception."))
    columns: list[Column[AnyRow]] = [
        Column(_("Held since"), lambda row: row.noted_at),
        Column(_("Why"), why_held),
        Column(_("Order"), lambda row: row.order_id),
        Column(_("Payment"), lambda row: row.object_id),
        Column(_("Amount"), lambda row: money(row.amount, row.currency)),
        Column(_("Account"), lambda row: row.account),
    ]
    empty = _("No payment is held.")
    paged_table(
        "held", columns, lambda page: list_held(desk(), page), total, empty=empty, opens=case_of
    )


watch_for_new_data(lambda: latest_activity(desk()))
st.caption(_("From paydesk to the shop: relayed notifications, and events about what changed."))
with st.container():
    if not any(target.url(a.settings) for a in desk().accounts.values() for target in Target):
        st.info(_("Nothing is sent to the shop: no account has a relay_url or an events_url."))
    for pause in list_pauses(desk()):
        warning = _(
            "{account}, {target}: the shop has not answered since {since}. Messages wait for it.",
            account=pause.account,
            target=word(TARGETS, pause.target),
            since=format_time(pause.since),
        )
        st.warning(warning, icon=":material/cloud_off:")

held = count_held(desk())
retrying, failed = (count_onward(desk(), OnwardFilter(s)) for s in (State.RETRYING, State.FAILED))
figures = [
    (_("Still to send"), retrying, Link("onward", state=State.RETRYING), Tone.WAITING),
    (_("Finally failed"), failed, Link("onward", state=State.FAILED), Tone.BAD),
    (_("Held for a decision"), held, Link("onward", view="held"), Tone.WAITING),
]
for place, (label, number, rows, tone) in zip(st.columns(3), figures, strict=True):
    with place:
        figure(label, number, rows, tone=tone if number else None)

if view_filter(_("View"), "view", {"messages": _("Messages"), "held": _("Held")}) == "held":
    show_held(held)
else:
    show_onward()
