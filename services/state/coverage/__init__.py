"""What paydesk could have seen. Code checks this before it says that something did not happen."""
