"""The parts of the Onward deliveries page."""
