"""Answers a support person's question: what happened to this order or payment?

`search` finds what an id stands for, `story` loads what belongs with it, and `trace` puts the
`verdicts/` and the `timeline/` together. `asking` gets fresh answers from the provider.
"""
