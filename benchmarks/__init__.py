"""Benchmarks of paydesk against simpler peers. `python -m benchmarks --help` lists them."""
