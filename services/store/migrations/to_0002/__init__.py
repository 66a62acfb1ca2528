"""The steps from format 0001 to 0002, one module for each part of the store."""
