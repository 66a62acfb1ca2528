"""Wire formats in, domain types out."""
