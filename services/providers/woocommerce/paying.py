"""Marking an order paid, as the shop's own checkout would."""

import html
from dataclasses import dataclass
from typing import Any

from services.domain.errors import CouldNotCheck, InputError
from services.domain.orders import DRAFT, PAID, UNPAID
from services.providers.wire import Fields
from services.providers.woocommerce.orders import order_id_of, values_of
from services.providers.woocommerce.rest import Rest, record_id
from services.providers.woocommerce.settings import META

SET_PAID_WORKS = ("pending", "failed", DRAFT)


@dataclass(frozen=True)
class Paying:
    rest: Rest

    def set_paid(self, order: Fields, transaction_id: str, note: str) -> None:
        """Raises InputError, and changes nothing, where a person must look at the order first."""
        path = f"orders/{record_id(order)}"
        if not self._is_paid_by(order, transaction_id):
            change = self._status_change(order) | self._reference(transaction_id)
            changed = self.rest.write("PUT", path, change)
            if not self._is_paid_by(changed, transaction_id):
                order_id = order_id_of(order, self.rest.settings)
                raise CouldNotCheck("the shop did not set order {order} paid", order=order_id)
        self._add_note_once(f"{path}/notes", note)

    def _is_paid_by(self, order: Fields, transaction_id: str) -> bool:
        status = order.text("status")
        # A plugin may have moved a paid order on to a status of its own.
        paid = status in PAID or (status not in UNPAID and bool(order.time("date_paid_gmt")))
        if self._holds_request_instead():
            return paid
        return paid and transaction_id in values_of(order, self.rest.settings.transaction_id_field)

    def _status_change(self, order: Fields) -> dict[str, Any]:
        order_id = order_id_of(order, self.rest.settings)
        status = order.text("status")
        if status in SET_PAID_WORKS and order.amount("total"):
            return {"set_paid": True}
        if status in ("on-hold", "cancelled") and order.amount("total"):
            # `set_paid` alone does nothing here. A status alone skips `payment_complete`,
            # on which plugins fulfil the order.
            return {"status": "pending", "set_paid": True}
        if status not in ("processing", "completed"):
            raise InputError(
                "order {order} is {status} in the shop: change it there",
                order=order_id,
                status=status,
            )
        if others := values_of(order, self.rest.settings.transaction_id_field):
            raise InputError(
                "order {order} is already paid by {other} in the shop",
                order=order_id,
                other=others[-1],
            )
        return {}

    def _reference(self, transaction_id: str) -> dict[str, Any]:
        field = self.rest.settings.transaction_id_field
        if self._holds_request_instead():
            return {}
        if field.startswith(META):
            return {"meta_data": [{"key": field.removeprefix(META), "value": transaction_id}]}
        return {field: transaction_id}

    def _holds_request_instead(self) -> bool:
        """Whether the shop keeps its request id in the transaction id's field, which then stays."""
        return (
            self.rest.settings.transaction_id_field == self.rest.settings.payment_request_id_field
        )

    def _add_note_once(self, path: str, note: str) -> None:
        # The shop shows notes as HTML, and may spell entities its own way.
        notes, _ = self.rest.get_list(path, {})
        written = {html.unescape(str(each.values.get("note"))).strip() for each in notes}
        if note.strip() and note.strip() not in written:
            body = {"note": html.escape(note, quote=False), "customer_note": False}
            self.rest.write("POST", path, body)
