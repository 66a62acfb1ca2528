"""Queues an alert in the transaction that finds its cause. `services.admin.alerts` sends it."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection

from services.domain.text import Message
from services.store.rows import insert_new
from services.store.tables.alerts import alerts


def raise_alert(
    connection: Connection,
    account: str,
    key: str,
    message: Message,
    link_params: Mapping[str, str],
    now: datetime,
) -> None:
    """Raises an alert, unless one with this key was ever raised.

    Alerts with one template are grouped. The message must hold no personal data. The link opens the
    page `link_params["page"]`, by default Exceptions, with the other values.
    """
    alert = {"message": message, "link": dict(link_params), "raised_at": now, "fresh": True}
    insert_new(connection, alerts, [{"account": account, "key": key, **alert}])
