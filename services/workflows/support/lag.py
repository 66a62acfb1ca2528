"""Why an attempt that has reached paydesk may be missing from an order's state."""

from sqlalchemy import Connection, exists, select

from services.domain.objects import Kind
from services.domain.text import Message, msg
from services.state.reconciliation.model import Sides
from services.store.continuity.restores import is_catching_up
from services.store.rows import of_account
from services.store.tables.facts import events
from services.store.tables.work import stale


def why_state_lags(connection: Connection, account: str, sides: Sides) -> Message | None:
    if is_catching_up(connection, account):
        return msg("The store was restored from a backup, and has not caught up yet.")
    if sides.order and _has_unread_attempt(connection, account, sides.order.record.order_id, sides):
        return msg("A notification about this order has arrived. The worker has not read it yet.")
    return None


def _has_unread_attempt(connection: Connection, account: str, order_id: str, sides: Sides) -> bool:
    unread = exists().where(
        stale.c.account == account,
        stale.c.kind == Kind.PAYMENT,
        stale.c.key.not_in([payment.object_id for payment in sides.payments]),
        events.c.object_id == stale.c.key,
        of_account(events, account),
        events.c.order_id == order_id,
    )
    return bool(connection.scalar(select(unread)))
