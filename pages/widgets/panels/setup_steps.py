"""Shows the next set-up step while paydesk is not fully connected."""

import streamlit as st

from pages.widgets import N_, Link, _, bullet_list, desk, link
from services.admin.setup.progress import Progress, SetupStep, load_progress
from services.admin.setup.urls import Reception, example_url, receptions
from services.state.coverage.statements import known_days

TITLES = {
    SetupStep.ADD_ACCOUNT: N_("Add an account"),
    SetupStep.START_RECEIVER: N_("Start the receiver"),
    SetupStep.GET_NOTIFICATION: N_("Receive a first notification"),
    SetupStep.BRING_ORDERS: N_("Bring in the shop's orders"),
    SetupStep.IMPORT_STATEMENT: N_("Import a statement"),
}


def show() -> bool:
    """Draws the steps. Returns True if the store is so empty that nothing else can be shown."""
    progress = load_progress(desk())
    if not progress.remaining:
        return False
    step = progress.remaining[0]
    with st.container(border=True):
        with st.container(horizontal=True, gap="small"):
            for number, each in enumerate(progress.steps, start=1):
                title = TITLES[each]
                if each not in progress.remaining:
                    st.badge(_(title), icon=":material/check:", color="green")
                else:
                    colour = "blue" if each is step else "gray"
                    st.markdown(f":{colour}-badge[{number}. {_(title)}]", width="content")
        st.subheader(_("Next: {step}", step=_(TITLES[step])), anchor=False)
        _explain(step, progress)
    return progress.is_empty


def show_reception(reception: Reception) -> None:
    if reception.lacks:
        text = _(
            "Nowhere yet: `{key}` is not set. paydesk reads the provider's API instead.",
            key=reception.lacks,
        )
        st.markdown(text)
        return
    if reception.beside:
        st.markdown(_("Your own handler answers the provider, and posts a copy to:"))
        st.code(reception.local_url, language=None)
        return
    st.code(reception.public_url or example_url(reception.account), language=None)
    st.markdown(bullet_list(reception.places))
    st.caption(_("Your TLS proxy forwards it to {url}.", url=reception.local_url))


def _explain(step: SetupStep, progress: Progress) -> None:
    match step:
        case SetupStep.ADD_ACCOUNT:
            st.markdown(
                _(
                    "Fill in one of the commented accounts in `paydesk.toml`, check it with "
                    "`paydesk doctor`, and restart paydesk."
                )
            )
        case SetupStep.START_RECEIVER:
            st.markdown(
                _(
                    "Nothing can arrive until it runs. Run `paydesk receive` beside this "
                    "dashboard, or `paydesk serve` in its place."
                )
            )
        case SetupStep.GET_NOTIFICATION if progress.has_refusals:
            st.markdown(
                _("Requests arrive, but each was refused. Check the keys with `paydesk doctor`.")
            )
            link(_("See what was refused"), Link("recovery", view="refused"))
        case SetupStep.GET_NOTIFICATION:
            st.markdown(_("Send notifications to these addresses, then make a test payment."))
            for reception in receptions(desk().settings):
                st.markdown(_("**Account {name}**", name=reception.account))
                show_reception(reception)
        case SetupStep.BRING_ORDERS:
            st.markdown(
                _(
                    "Payments are compared with the shop's orders, and there are none yet. "
                    "Connect the shop in `paydesk.toml`, or import an orders file."
                )
            )
            link(_("Import orders"), Link("imports"))
        case SetupStep.IMPORT_STATEMENT:
            lacking = [known.account for known in known_days(desk()) if not known.exported_at]
            st.markdown(
                _(
                    "Nothing is known of {accounts} until you import the provider's statement. "
                    "Say for which days it is complete.",
                    accounts=", ".join(lacking),
                )
            )
            link(
                _("Import a statement"),
                Link("imports", kind="statement", account=next(iter(lacking), None)),
            )
