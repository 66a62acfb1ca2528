"""Setting paydesk up and keeping it well: doctor, maintenance, alerts and metrics."""
