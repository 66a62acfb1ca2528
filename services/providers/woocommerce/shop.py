"""A WooCommerce shop, through REST v3."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from services.domain.errors import CouldNotCheck, InputError
from services.domain.orders import PAID, UNPAID, OrderRecord
from services.providers.shop import Shop
from services.providers.wire import Fields
from services.providers.woocommerce.orders import UNNAMED, order_id_of, read_records, values_of
from services.providers.woocommerce.rest import NoSuchOrder, Params, Rest, record_id
from services.providers.woocommerce.settings import META, WooCommerceSettings

# Bounds are exclusive and in whole seconds, and the shop's clock is not ours.
OVERLAP = timedelta(minutes=10)
# `any` leaves out the trash. That comes last, so an order trashed meanwhile is still seen.
LISTS = ("any", "trash")
SET_PAID_WORKS = ("pending", "failed", "checkout-draft")
ORDER_PARAMS: Params = {
    # Amounts are rounded to the shop's own decimals otherwise: dollars to 0 in a yen shop.
    "dp": 6,
    # Names and addresses stay in the shop.
    "_fields": "id,number,order_key,status,currency,total,payment_method,transaction_id,"
    "date_created_gmt,date_paid_gmt,meta_data,refunds",
}


class WooCommerce(Shop):
    settings: WooCommerceSettings

    settings_type = WooCommerceSettings

    def __init__(self, settings: WooCommerceSettings, client: httpx.Client) -> None:
        self.settings = settings
        self._rest = Rest(client, settings)

    def changed_orders(self, since: datetime | None) -> Iterator[OrderRecord]:
        """An unreadable order fails the sync, but only after all the others were given."""
        params = ORDER_PARAMS
        if since is not None:
            # With `Z` or an offset, WooCommerce before 11.3 shifts the bound by the site's zone.
            bound = f"{(since - OVERLAP).astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
            params = params | {"modified_after": bound, "dates_are_gmt": "true"}
        first_problem = None
        for status in LISTS:
            for order in self._rest.scan("orders", params | {"status": status}):
                try:
                    records = self._records(order)
                except InputError as problem:
                    first_problem = first_problem or _unreadable(order, problem)
                else:
                    yield from records
        if first_problem:
            raise first_problem

    def read_order(self, order_id: str) -> list[OrderRecord]:
        order = self._find(order_id)
        if order is None:
            return []
        try:
            return self._records(order)
        except InputError as problem:
            raise _unreadable(order, problem) from None

    def mark_paid(self, order_id: str, transaction_id: str, note: str) -> None:
        """Raises InputError, and changes nothing, where a person must look at the order first."""
        order = self._find(order_id)
        if order is None:
            raise InputError("the shop has no order {order}", order=order_id)
        path = f"orders/{record_id(order)}"
        if not self._is_paid_by(order, transaction_id):
            change = self._status_change(order, order_id) | self._reference(transaction_id)
            changed = self._rest.write("PUT", path, change)
            if not self._is_paid_by(changed, transaction_id):
                raise CouldNotCheck("the shop did not set order {order} paid", order=order_id)
        self._add_note_once(f"{path}/notes", note)

    def _records(self, order: Fields) -> list[OrderRecord]:
        refunds: list[Fields] = []
        if order.children("refunds"):
            refunds = list(self._rest.scan(f"orders/{record_id(order)}/refunds", {}))
        return read_records(order, refunds, self.settings)

    def _find(self, order_id: str) -> Fields | None:
        for order in self._candidates(order_id):
            try:
                if order_id_of(order, self.settings) == order_id:
                    return order
            except InputError as problem:
                raise _unreadable(order, problem) from None
        return None

    def _candidates(self, order_id: str) -> Iterator[Fields]:
        own_id = order_id.removeprefix(UNNAMED)
        if re.fullmatch("[0-9]{1,18}", own_id):
            with suppress(NoSuchOrder):
                yield self._rest.get(f"orders/{own_id}", ORDER_PARAMS)
        if self.settings.order_id_field != "id":
            # The API filters by neither number nor metadata, and wanted orders are mostly recent.
            for status in LISTS:
                params = ORDER_PARAMS | {"status": status}
                yield from self._rest.scan("orders", params, newest_first=True)

    def _is_paid_by(self, order: Fields, transaction_id: str) -> bool:
        status = order.text("status")
        # A plugin may have moved a paid order on to a status of its own.
        paid = status in PAID or (status not in UNPAID and bool(order.time("date_paid_gmt")))
        if self._holds_request_instead():
            return paid
        return paid and transaction_id in values_of(order, self.settings.transaction_id_field)

    def _status_change(self, order: Fields, order_id: str) -> dict[str, Any]:
        status = order.text("status")
        if status in SET_PAID_WORKS and order.amount("total"):
            return {"set_paid": True}
        if status in UNPAID and status != "trash":
            # Here `set_paid` would do nothing, and the shop would still answer 200.
            return {"status": "processing"}
        if status not in ("processing", "completed"):
            raise InputError(
                "order {order} is {status} in the shop: change it there",
                order=order_id,
                status=status,
            )
        if others := values_of(order, self.settings.transaction_id_field):
            raise InputError(
                "order {order} is already paid by {other} in the shop",
                order=order_id,
                other=others[-1],
            )
        return {}

    def _reference(self, transaction_id: str) -> dict[str, Any]:
        field = self.settings.transaction_id_field
        if self._holds_request_instead():
            return {}
        if field.startswith(META):
            return {"meta_data": [{"key": field.removeprefix(META), "value": transaction_id}]}
        return {field: transaction_id}

    def _holds_request_instead(self) -> bool:
        """The shop keeps its request id where the transaction id would go: it must survive."""
        return self.settings.transaction_id_field == self.settings.payment_request_id_field

    def _add_note_once(self, path: str, note: str) -> None:
        # The shop shows notes as HTML, and may spell entities its own way.
        notes, _ = self._rest.get_list(path, {})
        written = {html.unescape(str(each.values.get("note"))).strip() for each in notes}
        if note.strip() and note.strip() not in written:
            body = {"note": html.escape(note, quote=False), "customer_note": False}
            self._rest.write("POST", path, body)


def _unreadable(order: Fields, problem: InputError) -> CouldNotCheck:
    return CouldNotCheck(
        "the shop's order {id} cannot be read: {why}", id=record_id(order), why=problem.message
    )
