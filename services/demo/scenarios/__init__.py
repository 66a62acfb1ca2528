"""The scenarios that make up the demo's thirty days of history."""

from collections.abc import Iterator

from services.demo.history import History, Scenario
from services.demo.scenarios import deliveries, disputes, mismatches, routine, subscriptions


def all_scenarios(history: History) -> Iterator[Scenario]:
    for module in (routine, deliveries, mismatches, disputes, subscriptions):
        yield from (scenario(history) for scenario in module.SCENARIOS)
