"""What people decide about cases, and what follows from it."""
