"""Setting paydesk up, and telling whether it is well."""
