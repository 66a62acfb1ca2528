"""The worker's periodic job that asks about new card tokens."""

from datetime import timedelta

from services.core.desk import Desk
from services.core.loops import Loop, periodic_loop
from services.store.periodic import PeriodicJob
from services.workflows.support.tokens import ask_about_new_tokens

EVERY = timedelta(minutes=5)


def token_loops(desk: Desk) -> list[Loop]:
    return [
        _token_loop(desk, name)
        for name, provider in desk.accounts.items()
        if provider.inquiries and provider.inquiries.has_tokens
    ]


def _token_loop(desk: Desk, account: str) -> Loop:
    job = PeriodicJob(account, "tokens", EVERY, lambda _since: ask_about_new_tokens(desk, account))
    return periodic_loop(desk, job)
