"""A lane for each account and target, so that one dead shop delays no other."""

from services.desk import Desk
from services.lanes import Lane
from services.outbox.model import Target
from services.outbox.sending import Sender


def outbox_lanes(desk: Desk) -> list[Lane]:
    return [
        Lane(f"{name} {target}", Sender(desk, name, target).turn)
        for name, provider in desk.accounts.items()
        for target in Target
        if target.url(provider.settings)
    ]
