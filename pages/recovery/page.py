"""The Recovery screen: incidents, notifications to resend, and refused requests."""

from pages.recovery.incidents import show_incidents
from pages.recovery.refused import show_refused
from pages.recovery.resend import show_resend_plan
from pages.widgets import _, view_filter

VIEWS = {"incidents": show_incidents, "resend": show_resend_plan, "refused": show_refused}

labels = {"incidents": _("Incidents"), "resend": _("Resend plan"), "refused": _("Refused requests")}
VIEWS[view_filter(_("View"), "view", labels)]()
