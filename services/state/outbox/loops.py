"""A loop for each account and target, so that one dead shop delays no other."""

from services.core.desk import Desk
from services.core.loops import Loop
from services.state.outbox.model import Target
from services.state.outbox.sending import Sender


def outbox_loops(desk: Desk) -> list[Loop]:
    return [
        Loop(
            f"{name} {target}",
            Sender(desk, name, target).turn,
            name,
            [target.queue.accounts_with_work],
        )
        for name, provider in desk.accounts.items()
        for target in Target
        if target.url(provider.settings)
    ]
