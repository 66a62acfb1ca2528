"""The Recovery screen: incidents, notifications to resend, and refused requests."""

import streamlit as st

from pages.recovery.incidents import show_incidents
from pages.recovery.refused import show_refused
from pages.recovery.resend import show_resend_plan
from pages.widgets import _, desk, view_filter

VIEWS = {"incidents": show_incidents, "resend": show_resend_plan, "refused": show_refused}

labels = {"incidents": _("Incidents"), "resend": _("Resend plan"), "refused": _("Refused requests")}
if desk().accounts and not any(provider.webhooks for provider in desk().accounts.values()):
    st.info(_("No account gets notifications, so there are no deliveries."))
else:
    VIEWS[view_filter(_("View"), "view", labels)]()
