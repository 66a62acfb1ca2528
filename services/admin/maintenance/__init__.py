"""Looking after a store: verifying, rebuilding, backing up and erasing."""
