"""Orders, delivery logs and statements from files: all of a file, or nothing."""
