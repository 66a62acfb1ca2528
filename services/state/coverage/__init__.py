"""What paydesk could have seen. Every statement that something did not happen asks here first."""
