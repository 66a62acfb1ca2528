"""A scan of one of the shop's lists that holds while the shop changes."""

from collections.abc import Callable, Iterator

import httpx

from services.domain.errors import CouldNotCheck
from services.providers.wire import Fields
from services.providers.woocommerce.rest import Params, record_id

PAGE_SIZE = 100
MAX_PAGES_WITHOUT_PROGRESS = 200

GetPage = Callable[[Params], tuple[list[Fields], httpx.Headers]]


def scan(get_page: GetPage, params: Params, *, newest_first: bool = False) -> Iterator[Fields]:
    """Every row that is in the list throughout the scan, once.

    The list has no snapshot: when rows leave it, later ones slide past the offset. So each
    page must begin with a row that the scan has passed, or the scan steps back.
    """
    sign = -1 if newest_first else 1
    params = params | {"orderby": "id", "order": "desc" if newest_first else "asc"}
    offset, passed, stalled = 0, float("-inf"), 0
    previous: list[int] = []
    while stalled < MAX_PAGES_WITHOUT_PROGRESS:
        rows, total = _page(get_page, params, offset)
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


def _page(get_page: GetPage, params: Params, offset: int) -> tuple[list[Fields], int]:
    rows, headers = get_page(params | {"per_page": PAGE_SIZE, "offset": offset})
    total = headers.get("X-WP-Total", "")
    if not total.isdecimal() or len(total) > 18:
        raise CouldNotCheck("the shop's answer has no X-WP-Total header, so it may be partial")
    return rows, int(total)
