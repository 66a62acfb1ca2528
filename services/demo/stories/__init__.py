"""What happens in the demo's thirty days."""

from collections.abc import Iterator

from services.demo.history import History, Story
from services.demo.stories import deliveries, disputes, mismatches, routine, subscriptions


def all_stories(history: History) -> Iterator[Story]:
    for module in (routine, deliveries, mismatches, disputes, subscriptions):
        yield from (story(history) for story in module.STORIES)
