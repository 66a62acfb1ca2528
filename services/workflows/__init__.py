"""What people do: check, recover, decide, answer disputes, import and close."""
