"""The parts of the Chargebacks page."""
