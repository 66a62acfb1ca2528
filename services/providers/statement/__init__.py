"""Any provider that paydesk knows only by the statements that a person imports."""
