"""A seeded simulation of paydesk under faults, which checks everything that paydesk says.

`run.py` plays the `stories` of customers and the chores of `people`, while `faults` breaks
things. `history` records the truth, and `reach` how much of it has reached paydesk. From those
two, `judge/` checks paydesk's answers and `invariants` checks its store.
"""
