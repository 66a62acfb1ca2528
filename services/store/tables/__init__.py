"""Every table. A change here needs a migration.

Foreign keys and checks guard what people decide: cases, decisions, closes, withdrawals and roles.
These invariants are left to the code, on purpose:

- Those of the tables that grow with every notification, such as `events`, `receipts`, `objects`
  and `onward`. Each key would add a look-up to receiving or deriving, and SQLite can add a
  constraint only by copying the table.
- `account` names a row of `accounts`. On PostgreSQL the key's lock would make the receiver wait
  for a projection pass, which holds that row.
- An imported row has a marker in `batches`, and a closed item a row in `closes`. They are written
  in chunks first, and the marker last.
- A body's or a text's id names a stored one. Erasure deletes those and keeps the facts.
- Derived tables agree with each other. Each is rewritten on its own, and `paydesk verify`
  compares them all with a rebuild.
- A hold has its case, and an action its decision. Each is written before the row that it names.
- One event's time comes before another's. The clock can be set back between the two.
"""

from importlib import import_module
from pkgutil import iter_modules

from services.store.tables.base import metadata

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["metadata"]
