"""The worker's part of the support desk."""

from datetime import timedelta

from services.core.desk import Desk
from services.core.loops import Lane
from services.providers.support import Support
from services.store.duties import Duty
from services.workflows.support.tokens import ask_about_new_tokens

EVERY = timedelta(minutes=5)


def token_lanes(desk: Desk) -> list[Lane]:
    return [
        _token_lane(desk, name)
        for name, provider in desk.accounts.items()
        if provider.part(Support).has_tokens
    ]


def _token_lane(desk: Desk, account: str) -> Lane:
    duty = Duty(account, "tokens", EVERY, lambda _since: ask_about_new_tokens(desk, account))
    return Lane(f"{account} tokens", lambda _stop: duty.run_if_due(desk.db, desk.clock))
