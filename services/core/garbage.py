"""Tunes the garbage collector for work that makes many short-lived objects and few cycles."""

import gc

# By default it runs after every 700 new objects, so it visits each row of a pass many times.
COLLECT_AFTER_OBJECTS = 50_000


def collect_less_often() -> None:
    """Call it once, after the imports."""
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    # Imported code stays until the process ends. Without this, Python would visit all of it at
    # exit, and Streamlit after every run of a page.
    gc.freeze()
