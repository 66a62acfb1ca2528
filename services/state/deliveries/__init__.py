"""Whether each notification got through."""
