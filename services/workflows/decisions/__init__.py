"""Lets people decide cases: `choices` says what each would do, and `deciding` does it."""
