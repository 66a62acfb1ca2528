"""Shows how far an account's history has been loaded from the provider's lists."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

import streamlit as st

from pages.widgets import Status, Tone, _, format_time, tr
from pages.widgets.formats import Value
from services.state.coverage.lists import ListProgress

# A list that reaches back further than this has no start worth naming.
_ALL_TIME = timedelta(days=20 * 365)


def show_loading(lists: Mapping[str, Sequence[ListProgress]]) -> None:
    """Draws a bar for each account whose history is being loaded."""
    for account, progress in lists.items():
        under_way = [(n, each) for n, each in enumerate(progress, 1) if each.is_under_way]
        if not under_way or (position := under_way[0][1].position) is None:
            continue
        text = _(
            "Loading the history of {account}, list {number} of {total}. {list}: {n} read so far.",
            account=account,
            number=under_way[0][0],
            total=len(progress),
            list=under_way[0][1].title,
            n=f"{position.items_read:,}",
        )
        st.progress(position.loaded_share, text)


def list_facts(progress: Sequence[ListProgress]) -> dict[str, Value]:
    return {tr(each.title): _standing(each) for each in progress}


def _standing(progress: ListProgress) -> Value:
    position = progress.position
    if position and position.failure:
        return _("Could not check: {why}", why=position.failure)
    if position is None or position.newest is None:
        return Status(_("Not yet"), Tone.WAITING)
    if not progress.is_loaded:
        return Status(_("Loading: {n} read so far", n=f"{position.items_read:,}"), Tone.WAITING)
    start, end = map(format_time, position.newest)
    if position.began_at - position.wanted_from > _ALL_TIME:
        return _("Complete up to {end}", end=end)
    return _("Complete from {start} to {end}", start=start, end=end)
