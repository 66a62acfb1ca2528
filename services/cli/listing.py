"""`paydesk list`."""

from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from services.cli.base import JsonOption, app, opened_desk, option_time, say, warn, warn_if_behind
from services.cli.output import print_json_array, print_table
from services.workflows.listings import LISTINGS, list_rows

TABLE_ROWS = 200

What = StrEnum("What", list(LISTINGS))  # type: ignore[misc]


@app.command("list")
def list_(
    what: What,
    at: Annotated[
        str | None, typer.Option(help="Judge deadlines and retries at this time.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List events, payments, deliveries, exceptions and more."""
    with opened_desk() as desk:
        zone = desk.settings.timezone
        rows = list_rows(desk, what, option_time("--at", at, zone))
        if as_json:
            print_json_array(rows)
        elif shown := list(islice(rows, TABLE_ROWS)):
            print_table(shown, zone)
            if next(rows, None):
                warn(f"These are the first {TABLE_ROWS} rows; --json gives all.")
        else:
            say(f"No {what}.")
        warn_if_behind(desk)
