"""`paydesk reverify`."""

from services.cli.base import app, opened_desk, os_user, say
from services.state.projection import catch_up
from services.workflows.recovery.reverify import reverify as reverify_refused


@app.command()
def reverify() -> None:
    """Check refused requests again with today's keys, and accept the genuine ones."""
    with opened_desk() as desk:
        result = reverify_refused(desk, os_user())
        catch_up(desk)
    say(f"Accepted requests: {result.accepted:,}. New notifications among them: {result.new:,}.")
    for reason, number in sorted(result.still_refused.items()):
        say(f"Still refused ({reason}): {number:,}")
