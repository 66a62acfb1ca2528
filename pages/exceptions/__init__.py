"""The parts of the Exceptions page."""
