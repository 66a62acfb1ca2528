"""Incidents. Each joins the gaps of one outage, and the deliveries that they affected."""
