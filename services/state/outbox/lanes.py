"""A lane for each account and target, so that one dead shop delays no other."""

from services.core.desk import Desk
from services.core.loops import Lane
from services.state.outbox.model import Target
from services.state.outbox.sending import Sender


def outbox_lanes(desk: Desk) -> list[Lane]:
    return [
        Lane(f"{name} {target}", Sender(desk, name, target).turn)
        for name, provider in desk.accounts.items()
        for target in Target
        if target.url(provider.settings)
    ]
