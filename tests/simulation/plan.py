"""Chooses the stories, chores and faults of one run."""

from dataclasses import dataclass

from tests.simulation import people, stripe_stories
from tests.simulation.stories import ORDINARY, PLANTED, dead_deposit


@dataclass(frozen=True)
class Plan:
    stories: tuple = ()
    chores: tuple = ()
    # Nothing is lost, late or down, so paydesk has no excuse for not knowing.
    is_healthy: bool = False
    has_long_outage: bool = False
    # The shop takes Stripe as well as Waffo.
    has_stripe: bool = False
    # This provider's API is down for all the trade, so nothing mends what notifications left wrong.
    dead_api: str | None = None
    # The share of orders whose shop keeps no payment reference.
    unnamed: float = 0
    # This is the chance that the judge checks paydesk's answers after a step of trade.
    asks: float = 1


def draw_plan(random, *, has_stripe):
    stories = _draw_stories(random, has_stripe)
    if random.random() < 0.1:
        chores = (people.closing,)
        return Plan(stories, chores, is_healthy=True, has_stripe=has_stripe, unnamed=0.3, asks=0.5)
    chores = random.sample(people.MISTAKES, 2)
    chores += [people.closing] * (random.random() < 0.7)
    chores += [people.restoring] * (random.random() < 0.4)
    return Plan(
        stories,
        tuple(chores),
        has_long_outage=random.random() < 0.3,
        has_stripe=has_stripe,
        dead_api=_draw_api(random, has_stripe) if random.random() < 0.2 else None,
        unnamed=random.choice([0, 0.3, 1]),
        asks=0.5,
    )


def _draw_stories(random, has_stripe):
    """Stripe's stories replace most of the others, so that a seed takes little more time."""
    if not has_stripe:
        return (*random.sample(ORDINARY, 6), *random.sample(PLANTED, 3))
    # Waffo must send something, or staff would have no Portal log to settle an outage with.
    planted = random.choice([story for story in PLANTED if story is not dead_deposit])
    at_waffo = (*random.sample(ORDINARY, 2), planted)
    ordinary = random.sample(stripe_stories.ORDINARY, 3)
    return (*at_waffo, *ordinary, *random.sample(stripe_stories.PLANTED, 2))


def _draw_api(random, has_stripe):
    return random.choice(["waffo", "stripe", "stripe"]) if has_stripe else "waffo"
