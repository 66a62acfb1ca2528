"""`paydesk verify`, `rebuild`, `backup` and `erase`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from services.access.chain import verify_chain
from services.cli.base import app, opened_desk, os_user, progress_bar, say
from services.cli.output import to_json
from services.domain.errors import InputError
from services.maintenance import rebuilding
from services.maintenance.backup import back_up
from services.maintenance.erasing import erase_older_than, erase_order
from services.maintenance.verifying import compare_with_rebuild


@app.command()
def verify() -> None:
    """Check the audit chain, and that the state equals a rebuild from the facts."""
    with opened_desk() as desk, _counting("Rebuilding a copy") as count:
        chain = verify_chain(desk)
        differences = compare_with_rebuild(desk, count)
    seal = f", the last sealed {chain.last_seal}" if chain.intact else ""
    say(chain.problem or f"The audit trail is whole. Entries: {chain.intact:,}{seal}.")
    for record in chain.altered[1:]:
        say(record)
    for found in differences:
        say(f"Rows of {found.table} that differ: {found.rows:,}, first {to_json(found.first_key)}")
    if differences:
        say("The state differs from the facts. `paydesk rebuild` derives it again.")
    else:
        say("The state equals a rebuild from the facts.")
    if chain.problem or differences:
        raise typer.Exit(1)


@app.command()
def rebuild() -> None:
    """Derive all state from the facts again. Nothing is sent a second time."""
    with opened_desk() as desk, _counting("Rebuilding") as count:
        rebuilding.rebuild(desk, count)
    say("The state was derived again.")


@app.command()
def backup(file: Path) -> None:
    """Copy a running SQLite store to a new file."""
    with opened_desk() as desk:
        back_up(desk, file)
        key_file = desk.settings.store.key_file
    say(f"Wrote {file}. It opens only with {key_file}: keep a copy of that elsewhere.")


@app.command()
def erase(
    older_than: Annotated[int | None, typer.Option(min=1, max=36500, metavar="DAYS")] = None,
    order: Annotated[str | None, typer.Option(help="An order's id; needs --account.")] = None,
    account: Annotated[str | None, typer.Option(help="The order's account.")] = None,
) -> None:
    """Erase stored bodies for good, by age or for one order. Money facts stay."""
    with opened_desk() as desk:
        if older_than and not (order or account):
            erased = erase_older_than(desk, os_user(), older_than)
        elif order and account and not older_than:
            erased = erase_order(desk, os_user(), account, order)
        else:
            raise InputError("Give either --older-than, or --order with --account.")
    say(f"Bodies erased: {erased.bodies:,}.")
    if erased.other_orders:
        say(f"Not erased, as other orders of its subscription: {', '.join(erased.other_orders)}.")
    if erased.spared:
        say(f"Kept for now, as unsent messages or evidence in open disputes: {erased.spared:,}.")
        raise typer.Exit(1)


@contextmanager
def _counting(title: str) -> Iterator[Callable[[int], None]]:
    done = 0
    with progress_bar(title) as show:

        def count(more: int) -> None:
            nonlocal done
            done += more
            show(done, None)

        yield count
