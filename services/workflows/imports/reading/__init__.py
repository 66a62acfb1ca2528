"""Reads any CSV or xlsx file as typed cells. It knows no particular kind of import."""
