"""Chooses the stories, chores and faults of one run."""

from dataclasses import dataclass

from tests.simulation import people
from tests.simulation.stories import ORDINARY, PLANTED


@dataclass(frozen=True)
class Plan:
    stories: tuple = ()
    chores: tuple = ()
    # Nothing is lost, late or down, so paydesk has no excuse for not knowing.
    is_healthy: bool = False
    has_long_outage: bool = False
    # Waffo's API is down for all the trade, so no inquiry mends what notifications left wrong.
    has_dead_api: bool = False
    # The share of orders whose shop keeps no payment reference.
    unnamed: float = 0
    # This is the chance that the judge checks paydesk's answers after a step of trade.
    asks: float = 1


def draw_plan(random):
    stories = (*random.sample(ORDINARY, 6), *random.sample(PLANTED, 3))
    if random.random() < 0.1:
        return Plan(stories, (people.closing,), is_healthy=True, unnamed=0.3, asks=0.5)
    chores = random.sample(people.MISTAKES, 2)
    chores += [people.closing] * (random.random() < 0.7)
    chores += [people.restoring] * (random.random() < 0.4)
    return Plan(
        stories,
        tuple(chores),
        has_long_outage=random.random() < 0.3,
        has_dead_api=random.random() < 0.2,
        unnamed=random.choice([0, 0.3, 1]),
        asks=0.5,
    )
