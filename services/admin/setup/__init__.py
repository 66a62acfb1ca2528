"""Setting paydesk up, and checking its health."""
