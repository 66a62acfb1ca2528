"""The garbage collector, set for work that makes many short-lived objects and few cycles."""

import gc

# By default it looks after every 700 new objects, so a round's rows are each walked many times.
LOOK_AFTER_OBJECTS = 50_000


def collect_less_often() -> None:
    gc.set_threshold(LOOK_AFTER_OBJECTS)
