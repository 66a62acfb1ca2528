"""The parts of the Subscriptions page."""
