"""The scenarios that make up the demo's thirty days of history."""

from collections.abc import Iterator

from services.demo.history import History, Scenario
from services.demo.scenarios import (
    cards,
    deliveries,
    disputes,
    mismatches,
    routine,
    subscriptions,
    wallet,
)


def all_scenarios(history: History) -> Iterator[Scenario]:
    for module in (routine, deliveries, mismatches, disputes, subscriptions, cards, wallet):
        yield from (scenario(history) for scenario in module.SCENARIOS)
