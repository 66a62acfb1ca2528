"""The dashboard's HTTP side: start-up, the checks on every request, and downloads."""
