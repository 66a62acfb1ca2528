"""6MM: transfers between a partner and its users' accounts, and liquidation warnings."""
