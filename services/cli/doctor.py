"""`paydesk doctor`."""

from collections import Counter
from enum import StrEnum
from typing import Annotated

import httpx
import typer

from services.admin.setup.doctor import examine_configuration
from services.admin.setup.health import liveness_of
from services.cli.base import app, opened_desk, printable, say
from services.domain.checkup import Check, Grade
from services.domain.clock import system_clock
from services.store.continuity.uptime import RECEIVER, WORKER

_COLOURS = {Grade.OK: "green", Grade.NOTE: "yellow"}
_INDENT = " " * 10
_ALIVE = "Check only that this part is running, and call nothing: for health checks."


class Part(StrEnum):
    receiver = RECEIVER
    worker = WORKER


@app.command()
def doctor(alive: Annotated[Part | None, typer.Option(help=_ALIVE)] = None) -> None:
    """Check configuration, keys, store, clock, APIs and URLs, and say how to fix each."""
    if alive:
        raise typer.Exit(_check_alive(alive))
    grades: Counter[Grade] = Counter()
    with httpx.Client() as client:
        for title, checks in examine_configuration(system_clock, client):
            say(title)
            for check in checks:
                _show(check)
                grades[check.grade] += 1
    failed = grades[Grade.FAILED] + grades[Grade.BAD_CONFIGURATION]
    say(f"\nPassed: {grades[Grade.OK]}. Notes: {grades[Grade.NOTE]}. Failed: {failed}.")
    raise typer.Exit(2 if grades[Grade.BAD_CONFIGURATION] else 1 if failed else 0)


def _check_alive(part: Part) -> int:
    with opened_desk() as desk, desk.db.read() as connection:
        is_up = liveness_of(connection, part.value, desk.clock()).is_up
    say(f"The {part} is running." if is_up else f"The {part} is not running.")
    return 0 if is_up else 1


def _show(check: Check) -> None:
    grade = typer.style(f"{check.grade:<7}", fg=_COLOURS.get(check.grade, "red"))
    text = f"{check.subject}: {check.found}" + (f"\nFix: {check.fix}" if check.fix else "")
    typer.echo(f"  {grade} " + printable(text).replace("\n", f"\n{_INDENT}"))
