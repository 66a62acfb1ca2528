"""After something went wrong: incidents, what to resend, and refused requests."""

from pages.widgets import _, view_filter
from pages.widgets.recovery.incidents import show_incidents
from pages.widgets.recovery.refused import show_refused
from pages.widgets.recovery.resend import show_resend_plan

VIEWS = {"incidents": show_incidents, "resend": show_resend_plan, "refused": show_refused}

labels = {"incidents": _("Incidents"), "resend": _("Resend plan"), "refused": _("Refused requests")}
VIEWS[view_filter(_("View"), "view", labels)]()
