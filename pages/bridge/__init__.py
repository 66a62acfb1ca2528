"""The parts of the Month close page."""
