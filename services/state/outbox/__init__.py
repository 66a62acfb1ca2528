"""The outbox: relayed notifications and events about changes, on their way to the shop.

`emitting.py` turns changes of state into events, `dispositions.py` decides which are sent, and
`hold_rules.py` which payments are held for a person. `relay.py` queues the notifications, and
`sending.py` sends both kinds.
"""

from services.state.outbox.alerts import raise_alert
from services.state.outbox.events import announce

__all__ = ["announce", "raise_alert"]
