"""Lists everything that happened to an order or object, oldest first."""
