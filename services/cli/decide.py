"""`paydesk decide`."""

from typing import Annotated

import typer

from services.cli.base import app, opened_desk, os_user, say
from services.decisions import deciding
from services.decisions.model import Action


@app.command()
def decide(
    case_id: Annotated[str, typer.Argument(metavar="ID", help="From `paydesk list exceptions`.")],
    version: Annotated[int, typer.Option(help="The version that you looked at.")],
    action: Annotated[Action, typer.Option(help="`approve` works only in the dashboard.")],
    reason: Annotated[str, typer.Option(help="Recorded with the decision.")],
    order: Annotated[str, typer.Option(help="For `link`: the order's id.")] = "",
    despite_dispute: Annotated[
        bool, typer.Option("--despite-dispute", help="Refund a payment that is in dispute.")
    ] = False,
) -> None:
    """Record a decision on an exception, as the operating-system user.

    Exits 2 if the version is stale, and 1 if the shop or the provider could not be checked.
    """
    with opened_desk() as desk:
        case = deciding.decide(
            desk,
            os_user(),
            case_id,
            version,
            action,
            reason,
            order_id=order,
            despite_dispute=despite_dispute,
        )
    say(f"Recorded: {action}. {case.id} is {case.state}, at version {case.version}.")
    if case.next_step:
        say(f"Next: {case.next_step}")
