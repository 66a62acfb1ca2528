"""Works out a period's figures (`bridge/`), and freezes them when finance closes the period."""
