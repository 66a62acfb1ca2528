"""The Trace screen: finds any id, and shows what happened, why, and what to do."""

import streamlit as st

from pages.trace.search_box import forget_search, search_box, take_out_of_address
from pages.trace.view import kind_word, show_trace
from pages.widgets import Column, Link, _, actor, desk, go, list_table, markdown, showing_errors
from pages.widgets.panels.known_days import show_known_days
from services.domain.actors import Role
from services.domain.provenance import InquiryOutcome
from services.state.coverage.statements import known_days
from services.workflows.support.asking import Guess, guess
from services.workflows.support.search import MAX_MATCHES, Match, search


def link_to(match: Match) -> Link:
    return Link("trace", ref=match.subject.id, account=match.account, kind=match.subject.kind)


def offer_matches(matches: list[Match]) -> None:
    if len(matches) == MAX_MATCHES:
        st.info(_("These are the newest {count} matches. Open one.", count=len(matches)))
    else:
        st.info(_("This id has {count} matches. Open one.", count=len(matches)))
    columns: list[Column[Match]] = [
        Column(_("When"), lambda match: match.at),
        Column(_("What"), lambda match: kind_word(match.subject.kind)),
        Column(_("Id"), lambda match: match.subject.id),
        Column(_("Status"), lambda match: match.status),
        Column(_("Amount"), lambda match: match.money),
        Column(_("Account"), lambda match: match.account),
    ]
    list_table("matches", columns, matches, empty="", opens=link_to)


def offer_inquiry(reference: str) -> None:
    st.warning(_("paydesk knows nothing by this id. That does not mean that nothing was paid."))
    st.caption(
        _(
            "For an order number that is unknown here, find the payment on the provider's site "
            "and search for the id shown there. An id is recorded only if the provider knows it."
        )
    )
    show_known_days(known_days(desk()))
    with st.container(horizontal=True):
        asked = [
            name
            for name, provider in desk().accounts.items()
            if provider.inquiries
            and st.button(
                _("Ask {provider} ({account})", provider=provider.title, account=name),
                icon=":material/sync:",
                disabled=not actor().may(Role.SUPPORT),
            )
        ]
    for account in asked:
        with showing_errors(), st.spinner(_("Asking the provider…")):
            show_guess(guess(desk(), actor(), account, reference))


def show_guess(result: Guess) -> None:
    if result.found:
        forget_search()
        go(Link("trace", ref=result.found.id, account=result.account, kind=result.found.kind))
    elif result.outcome is InquiryOutcome.NOT_FOUND:
        st.info(_("The provider does not know this id in account {name}.", name=result.account))
        provider = desk().account(result.account)
        if not provider.order_id_is_object_id:
            unaskable = _(
                "{provider} cannot be asked by order number. If this is one, it may still be paid.",
                provider=provider.title,
            )
            st.warning(unaskable)
    else:
        lines = [_("Could not check, so it may still exist."), *map(markdown, result.failures)]
        st.error("  \n".join(lines))


def find(reference: str) -> list[Match]:
    """Searches for the id. A link with an account and a kind selects exactly that record."""
    account, kind = st.query_params.get("account"), st.query_params.get("kind")
    matches = search(desk(), reference, account, kind)
    named = [match for match in matches if account and kind and match.subject.id == reference]
    if not matches and (account or kind):
        matches = search(desk(), reference)
        if matches:
            st.warning(_("The link's account or kind has no such id. It was found elsewhere."))
    return named or matches


reference = search_box()
matches = find(reference)
if any(match.private for match in matches):
    take_out_of_address(reference)
if not reference:
    st.caption(
        _("Paste an id as the customer sent it. Spaces, # and full-width characters are fine.")
    )
elif not matches:
    offer_inquiry(reference)
elif len(matches) > 1:
    offer_matches(matches)
elif "ref" not in st.query_params:
    forget_search()
    go(link_to(matches[0]))
else:
    show_trace(matches[0].account, matches[0].subject)
