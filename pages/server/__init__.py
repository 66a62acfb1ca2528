"""What surrounds the pages: start-up, and the gate that every request passes."""
