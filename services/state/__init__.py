"""The state that follows from the facts, and the projection that derives it."""
