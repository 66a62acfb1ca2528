"""`paydesk import events`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from services.cli.base import (
    AccountOption,
    import_app,
    opened_desk,
    os_user,
    progress_bar,
    say,
    warn,
)
from services.domain.errors import InputError
from services.providers.base import RefusalReason
from services.state.projection import catch_up
from services.workflows.imports.history import HistoryOutcome, import_history
from services.workflows.imports.history_sources import SourceRow, database_rows, file_rows
from services.workflows.imports.options import DateOrder, ImportOptions, parse_zone
from services.workflows.support.provider_entries import REFUSAL_REASONS


@import_app.command("events")
def import_events(
    account: AccountOption,
    file: Annotated[
        Path | None, typer.Argument(help="JSON Lines: received_at, headers, body.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="SQLite or PostgreSQL. It is only read.")
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="SQL", help="A SELECT of received_at, headers and body.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of its times. Default: the configured zone.")
    ] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="For dates like 01/02/2026.", case_sensitive=False)
    ] = None,
) -> None:
    """Notifications from your earlier event store."""
    rows = _rows(file, database, query)
    options = ImportOptions(
        timezone=parse_zone(timezone) if timezone else None, date_order=date_order
    )
    with opened_desk() as desk, progress_bar("Importing") as show:
        outcome = import_history(desk, os_user(), account, rows, options, show)
        show(0, None)
        catch_up(desk)
        # A history may leave work for an account that has had its turn.
        catch_up(desk)
    _report(outcome)
    if outcome.refused:
        raise typer.Exit(1)


def _rows(file: Path | None, database: str | None, query: str | None) -> Iterator[SourceRow]:
    if file and not (database or query):
        return file_rows(file)
    if database and query and not file:
        return database_rows(database, query)
    raise InputError("Give either a file, or --database and --query.")


def _report(outcome: HistoryOutcome) -> None:
    say(f"Rows read: {outcome.rows:,}. Verified and stored: {outcome.verified:,}.")
    if outcome.batch_id:
        say(f"To take it back: paydesk withdraw {outcome.batch_id} --reason TEXT")
    if outcome.unsigned:
        say(f"Unsigned: {outcome.unsigned:,}. They change nothing until an inquiry confirms them.")
    if outcome.known:
        say(f"Stored before, and left as they are: {outcome.known:,}.")
    for reason, number in outcome.refused.items():
        warn(f"Rows refused because {REFUSAL_REASONS[reason]}: {number:,}.")
    for place, reason in outcome.first_refused:
        warn(f"  {place}: {REFUSAL_REASONS[reason]}")
    if outcome.refused[RefusalReason.BAD_SIGNATURE]:
        warn("Add the keys of that time, check that bodies are unaltered, and import again.")
    if outcome.refused[RefusalReason.STALE_TIME]:
        warn("If received_at is in another zone, import again with --timezone.")
