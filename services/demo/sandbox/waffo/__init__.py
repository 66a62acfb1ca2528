"""The stand-in for Waffo."""
