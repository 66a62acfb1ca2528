"""The code that has to know whether the store is SQLite or PostgreSQL."""
