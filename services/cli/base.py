"""What all commands share."""

import getpass
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

import typer

from services.config import load_settings
from services.desk import Desk, open_desk
from services.domain.actors import Actor, Proof, Role

app = typer.Typer(
    help="A merchant's own store of payment notifications, and the dashboard over it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
import_app = typer.Typer(help="Import a file: all of it or nothing.", no_args_is_help=True)
app.add_typer(import_app, name="import")

AccountOption = Annotated[str, typer.Option("--account", help="The account's name.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@contextmanager
def opened_desk() -> Iterator[Desk]:
    with closing(open_desk(load_settings())) as desk:
        yield desk


def os_user() -> Actor:
    """Whoever can read the configuration and the key can already do everything."""
    return Actor(getpass.getuser(), Role.ADMIN, Proof.OS_USER)


def printable(text: object) -> str:
    """Outside text must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", str(text))


def say(text: object) -> None:
    typer.echo(printable(text))


def warn(text: object) -> None:
    typer.echo(printable(text), err=True)
