"""The database, which is all that the receiver, the worker and the dashboard share.

`setup` and `database` open it, `tables` and `migrations` define it, and `rows` reads and writes it.
`keyring`, `texts` and `seals` encrypt its contents and make changes to them evident.
"""
