"""One folder for each kind of import.

In each, `columns` has the names and words that files use, and `records` has the subclass of
`base.ImportKind`. A new kind is also added to `importing.KINDS`.
"""
