"""The demo: a fictional shop whose providers are the sandbox. It has a temporary store."""
