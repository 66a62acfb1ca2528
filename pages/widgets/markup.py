"""Escapes outside text, so that Streamlit does not render it as Markdown."""

import re

_MARKUP = re.compile(
    r"""[\\`*\[\]{}<>|~$&#]
    | (?<![^\W_])_ | _(?![^\W_])   # inside a word, an underscore is only an underscore
    | :(?![\s\d])
    | ^[-+](?!\d) | ^= | (?<=\d)[.)](?=\s|$)   # lists, rules and underlined headings
    """,
    re.VERBOSE,
)
# Streamlit looks for links, emoji, icons and arrows after it has removed the backslash escapes.
# Only an invisible character in their middle keeps them as text.
_INSIDE_SHORTCUTS = re.compile(
    r"""(?<=:)(?=//|material|(?!\d\d:)[\w+-]+:)
    | (?<=www)(?=\.) | (?<=\S)(?=@)
    | (?<!\S)(?=(?:<->|<-|->|--|>=|<=|~=)(?!\S))
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD_JOINER = "\u2060"


def plain(text: object) -> str:
    lines = (line.strip() for line in str(text).splitlines())
    return "  \n".join(
        _MARKUP.sub(r"\\\g<0>", _INSIDE_SHORTCUTS.sub(_WORD_JOINER, line)) for line in lines if line
    )
