"""The list of all decisions."""

import streamlit as st

from pages.exceptions.words import ACTIONS, EVIDENCE, person
from pages.widgets import (
    Column,
    Link,
    _,
    account_filter,
    choice_filter,
    desk,
    paged_table,
    period_filter,
    tr,
)
from pages.widgets.vocabulary import options, word
from services.core.access.integrity import altered_decisions
from services.domain.text import msg
from services.store.rows import Page
from services.workflows.decisions.model import Decision
from services.workflows.decisions.queries import DecisionFilter, count_decisions, list_decisions


def evidence_text(decision: Decision) -> str:
    seen = decision.evidence
    return "; ".join(f"{word(EVIDENCE, name)}: {seen[name]}" for name in EVIDENCE if name in seen)


def show_all_decisions() -> None:
    with st.container(horizontal=True):
        action = choice_filter(_("Decision"), "action", options(ACTIONS))
        account = account_filter()
        period = period_filter(_("Dates"))
    wanted = DecisionFilter(account=account, action=action, start=period.start, end=period.end)
    altered: set[str] = set()

    def fetch(page: Page | None) -> list[Decision]:
        found = list_decisions(desk(), wanted, page)
        altered.update(altered_decisions(desk(), {decision.case_id for decision in found}))
        return found

    def reason(row: Decision) -> str:
        forged = msg("ALTERED outside paydesk, do not rely on it: {text}", text=row.reason)
        return tr(forged) if row.case_id in altered else row.reason

    columns: list[Column[Decision]] = [
        Column(_("When"), lambda row: row.at),
        Column(_("Who"), lambda row: person(row.by, row.proof)),
        Column(_("Decision"), lambda row: word(ACTIONS, row.action)),
        Column(_("Exception"), lambda row: row.case_id),
        Column(_("Reason"), reason, prose=True),
        Column(_("Version"), lambda row: row.version, export_only=True),
        Column(_("Account"), lambda row: row.account, export_only=True),
        Column(_("Evidence seen"), evidence_text, export_only=True),
    ]
    paged_table(
        "decisions",
        columns,
        fetch,
        count_decisions(desk(), wanted),
        empty=_("No decisions match."),
        opens=lambda row: Link("exceptions", case=row.case_id, view="decisions"),
    )
