"""The shop's orders, in paydesk's own columns or those of a shop platform's export."""
