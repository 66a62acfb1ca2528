"""Calls to a shop's REST v3 API, and a scan that holds while the shop changes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import httpx

from services.domain.errors import CouldNotCheck
from services.providers.api import Outage, read_bounded, retrying
from services.providers.exchange import exchange
from services.providers.wire import Fields
from services.providers.woocommerce.settings import WooCommerceSettings

# A page of orders takes a small WordPress host much longer than an inquiry takes a provider.
TIMEOUT = httpx.Timeout(30, connect=5)
DEADLINE_SECONDS = 60
PAGE_SIZE = 100
MAX_PAGES_WITHOUT_PROGRESS = 200
NO_SUCH_ORDER = "woocommerce_rest_shop_order_invalid_id"

Params = dict[str, str | int]


class NoSuchOrder(CouldNotCheck):
    """The shop itself said so, which a 404 from a wrong address does not."""


@dataclass(frozen=True)
class Rest:
    client: httpx.Client
    settings: WooCommerceSettings

    def get(self, path: str, params: Params) -> Fields:
        return Fields(retrying(lambda: self._call("GET", path, params))[0])

    def get_list(self, path: str, params: Params) -> tuple[list[Fields], httpx.Headers]:
        rows, headers = retrying(lambda: self._call("GET", path, params))
        if not isinstance(rows, list):
            raise CouldNotCheck("the shop's answer is not a list of records")
        return [Fields(row) for row in rows], headers

    def write(self, method: str, path: str, body: dict[str, Any]) -> Fields:
        """Never repeated here: after a lost answer the caller reads before it writes again."""
        return Fields(self._call(method, path, {}, body)[0])

    def scan(self, path: str, params: Params, *, newest_first: bool = False) -> Iterator[Fields]:
        """Every row that is in the list throughout the scan, once.

        The list has no snapshot: when rows leave it, later ones slide past the offset. So each
        page must begin with a row that the scan has passed, or the scan steps back.
        """
        sign = -1 if newest_first else 1
        params = params | {"orderby": "id", "order": "desc" if newest_first else "asc"}
        offset, passed, stalled = 0, float("-inf"), 0
        previous: list[int] = []
        while stalled < MAX_PAGES_WITHOUT_PROGRESS:
            rows, total = self._page(path, params, offset)
            places = [sign * record_id(row) for row in rows]
            stalled += 1
            if offset and (not places or places[0] > passed):
                offset, previous = max(0, min(offset, total) - PAGE_SIZE + 1), []
                continue
            if places != sorted(set(places)) or (offset and places == previous):
                break
            for place, row in zip(places, rows, strict=True):
                if place > passed:
                    passed, stalled = place, 0
                    yield row
            if offset + len(rows) >= total:
                return
            if len(rows) < 2:
                break
            offset, previous = offset + len(rows) - 1, places
        raise CouldNotCheck("the shop's list does not page in order: is its REST API cached?")

    def _page(self, path: str, params: Params, offset: int) -> tuple[list[Fields], int]:
        rows, headers = self.get_list(path, params | {"per_page": PAGE_SIZE, "offset": offset})
        total = headers.get("X-WP-Total", "")
        if not total.isdecimal() or len(total) > 18:
            raise CouldNotCheck("the shop's answer has no X-WP-Total header, so it may be partial")
        return rows, int(total)

    def _call(
        self, method: str, path: str, params: Params, body: dict[str, Any] | None = None
    ) -> tuple[object, httpx.Headers]:
        key, secret = self.settings.consumer_key, self.settings.consumer_secret
        try:
            with exchange(
                self.client,
                method,
                f"{self.settings.url}/wp-json/wc/v3/{path}",
                DEADLINE_SECONDS,
                params=params,
                json=body,
                headers={"Accept": "application/json", "Cache-Control": "no-cache"},
                auth=(key.get_secret_value(), secret.get_secret_value()),
                timeout=TIMEOUT,
                follow_redirects=False,
            ) as answer:
                document = _decode(read_bounded(answer))
        except httpx.TimeoutException:
            raise Outage("the shop did not answer in time") from None
        except httpx.HTTPError as error:
            raise Outage(
                "the shop could not be reached ({why})", why=type(error).__name__
            ) from None
        if not answer.is_success:
            raise _failure(method, answer.status_code, Fields(document).text("code"))
        if document is None:
            raise Outage("the shop's answer is not JSON: check url, and for a maintenance page")
        return document, answer.headers


def record_id(row: Fields) -> int:
    text = row.text("id") or ""
    if not text.isdecimal():
        raise CouldNotCheck("the shop's answer has a record without an id")
    return int(text)


def _decode(body: bytes) -> object:
    try:
        # Numbers stay text, as Fields expects.
        return json.loads(body, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def _failure(method: str, status: int, code: str | None) -> CouldNotCheck:
    if code == NO_SUCH_ORDER and status in (400, 404):
        return NoSuchOrder("the shop has no such order")
    if 300 <= status < 400:
        return CouldNotCheck("the shop redirects (HTTP {n}): set url to its own address", n=status)
    if status in (401, 403) and method == "GET":
        return CouldNotCheck(
            "the shop refused access (HTTP {n}): check consumer_key and consumer_secret", n=status
        )
    if status in (401, 403):
        return CouldNotCheck(
            "the shop refused the change (HTTP {n}): its key needs Read/Write permission", n=status
        )
    if status == 404:
        return CouldNotCheck("no WooCommerce API at this url (HTTP 404): check it and permalinks")
    if status == 429:
        return CouldNotCheck("the shop is throttling requests (HTTP 429)")
    if status >= 500:
        return Outage("the shop is failing (HTTP {n})", n=status)
    return CouldNotCheck("the shop answered {code} (HTTP {n})", code=code or "-", n=status)
