"""What paydesk does itself after a decision, where the account allows it."""
