"""What a file's own statuses and types mean."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from pages.widgets import _, plain, tr
from services.domain.text import msg
from services.workflows.imports.importing import FileImport
from services.workflows.imports.words import word_key

_LEAVE_OUT = ""


def ask_words(job: FileImport[Any], found: Mapping[str, Sequence[str]], key: str) -> None:
    """The answer is left in the session's state under `key`."""
    boxes = {(option, word): f"{key}_{option}_{word}" for option in found for word in found[option]}
    if not boxes:
        return
    mapped = {
        (option, word): job.words.get(option, {}).get(word_key(word)) for option, word in boxes
    }
    unknown = {box for box in boxes if mapped[box] is None and not job.kind.knows_word(*box)}
    state, leave_out = st.session_state, tr(msg("Leave these rows out"))

    def keep() -> None:
        state[key] = {option: {} for option in found}
        for (option, word), box in boxes.items():
            state[key][option][word] = word if state[box] is None else state[box]

    title = _("Words: {count} not known", count=len(unknown)) if unknown else _("Words: all known")
    with st.expander(title, expanded=bool(unknown)), st.form(f"{key}_form", border=False):
        st.caption(_("Say what the file's own words mean. Your choice is remembered."))
        with st.container(horizontal=True):
            for (option, word), box in boxes.items():
                chosen = mapped[option, word]
                state.setdefault(box, chosen)
                choices = [*job.kind.our_words(option), *filter(None, [chosen]), _LEAVE_OUT]
                st.selectbox(
                    plain(f"{job.mapping.get(job.kind.word_columns[option], option)}: {word}"),
                    list(dict.fromkeys(choices)),
                    index=None,
                    format_func=lambda ours: ours or leave_out,
                    placeholder=_("Not known") if (option, word) in unknown else _("As it says"),
                    key=box,
                    width=205,
                )
        st.form_submit_button(_("Use these words"), on_click=keep)
