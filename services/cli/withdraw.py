"""`paydesk withdraw`."""

from typing import Annotated

import typer

from services.cli.base import app, opened_desk, os_user, progress_bar, say
from services.state.projection import catch_up
from services.workflows.imports import withdrawing
from services.workflows.imports.past import load_import


@app.command()
def withdraw(
    import_id: Annotated[
        str, typer.Argument(metavar="IMPORT", help="From `paydesk list imports`.")
    ],
    reason: Annotated[str, typer.Option(help="Recorded in the audit trail.")] = "",
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what would change; withdraw nothing.")
    ] = False,
) -> None:
    """Take back an import, as if its file had never come."""
    with opened_desk() as desk:
        if preview:
            for effect in withdrawing.effects_of(desk, os_user(), load_import(desk, import_id)):
                say(effect)
            say("Nothing was changed.")
            return
        past = withdrawing.withdraw(desk, os_user(), import_id, reason)
        with progress_bar("Comparing"):
            catch_up(desk)
            # A history may leave work for an account that has had its turn.
            catch_up(desk)
        say(f"Withdrawn from {past.account}: {past.title}, rows: {past.rows:,}.")
        for note in withdrawing.what_stays(desk, past):
            say(note)
