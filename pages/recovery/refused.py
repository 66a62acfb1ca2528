"""Refused requests, and verifying them again."""

import streamlit as st

from pages.deliveries.words import REFUSALS
from pages.widgets import Column, _, actor, ask_name, desk, figure, paged_table, showing_errors
from pages.widgets.vocabulary import short_type, word
from services.domain.actors import Role
from services.workflows.recovery.refused import RefusedRequest, list_refused, refusal_totals
from services.workflows.recovery.reverify import reverify


def show_refused() -> None:
    st.caption(
        _(
            "A refused request changes nothing. After adding a key and restarting, verify them "
            "again: the genuine ones are stored."
        )
    )
    _offer_reverify()
    totals = refusal_totals(desk())
    figures = {
        _("Refused"): (totals.refused, _("Every attempt counts.")),
        _("Dropped"): (totals.dropped, _("Over the size or rate limit: counted, but not kept.")),
        _("Kept"): (totals.kept, _("Repeats count once. The oldest make room for new ones.")),
        _("Accepted later"): (totals.accepted, _("Found genuine when verified again.")),
    }
    for column, (label, (number, meaning)) in zip(st.columns(4), figures.items(), strict=True):
        with column:
            figure(label, number, help=meaning)
    claim = _("What the request says of itself. Anyone can say this.")
    columns: list[Column[RefusedRequest]] = [
        Column(_("Last refused"), lambda row: row.last_at),
        Column(_("Account"), lambda row: row.account),
        Column(_("Reason"), lambda row: word(REFUSALS, row.reason)),
        Column(_("Claimed type"), lambda row: row.type and short_type(row.type), help=claim),
        Column(_("Claimed id"), lambda row: row.object_id, help=claim),
        Column(_("Attempts"), lambda row: row.attempts),
        Column(_("Accepted later"), lambda row: row.accepted_at),
        Column(_("First refused"), lambda row: row.first_at, export_only=True),
    ]
    paged_table(
        "refused",
        columns,
        lambda page: list_refused(desk(), page),
        totals.kept,
        empty=_("No refused request is kept."),
    )


def _offer_reverify() -> None:
    allowed = actor().may(Role.SUPPORT)
    if allowed:
        ask_name("reverify")
    if not st.button(_("Verify again"), icon=":material/key:", disabled=not allowed):
        return
    with showing_errors():
        with st.spinner(_("Verifying…")):
            result = reverify(desk(), actor())
        text = _(
            "Accepted: {accepted}. New notifications: {new}. Still refused: {refused}.",
            accepted=result.accepted,
            new=result.new,
            refused=result.still_refused.total(),
        )
        (st.success if result.accepted else st.info)(text)
