"""The parts of the Recovery page."""
