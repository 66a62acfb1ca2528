"""The stand-in for 6MM."""
