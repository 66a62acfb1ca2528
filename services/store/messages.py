"""Storing a message as a code and its values, so that rewording it changes no stored row.

`messages.json` gives each code its English text, and `make messages` extends it. A row holds
`[key, values]`. The key is a code, or else an English template: formats 0001 and 0002 stored
those, and a message that is not in the table yet is still stored that way.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Text, func, or_, type_coerce

from services.domain.text import Message

TABLE_FILE = Path(__file__).with_name("messages.json")
# A code is the area in which the message was first written, a dot, and a few of its words.
CODE = re.compile(r"[a-z_]+\.[a-z0-9_]+")


@dataclass(frozen=True)
class CodedText:
    text: str
    # Rows that hold one of these templates are shown with `text`.
    earlier: Sequence[str] = ()
    # The source no longer has the message, but old rows may, so it is still translated.
    retired: bool = False


class MessageTable:
    def __init__(self, entries: Mapping[str, CodedText]) -> None:
        self.entries = entries
        self.codes = {entry.text: code for code, entry in entries.items()}
        reworded = {old: entry.text for entry in entries.values() for old in entry.earlier}
        # An earlier wording that has come back as a message of its own stands for itself.
        self.texts = {old: text for old, text in reworded.items() if old not in self.codes}
        self.texts |= {code: entry.text for code, entry in entries.items()}

    @classmethod
    def parse(cls, content: bytes) -> "MessageTable":
        return cls({code: CodedText(**entry) for code, entry in json.loads(content).items()})


TABLE = MessageTable.parse(TABLE_FILE.read_bytes())


def code_of(template: str) -> str:
    """The code of a present or an earlier wording. Any other key is returned as it is."""
    return TABLE.codes.get(template_of(template), template)


def template_of(key: str) -> str:
    """The present wording for a stored key."""
    return TABLE.texts.get(key, key)


def has_code(column: ColumnElement[Message], code: str) -> ColumnElement[bool]:
    """Whether a row holds that message, under its code or under any of its wordings."""
    entry = TABLE.entries.get(code)
    wordings = [entry.text, *entry.earlier] if entry else []
    keys = [code, *(wording for wording in wordings if code_of(wording) == code)]
    stored = type_coerce(column, Text)
    # LIKE would ignore case on SQLite, and two messages may differ only in that.
    starts = (f"[{json.dumps(key)}" for key in keys)
    return or_(*(func.substr(stored, 1, len(start)) == start for start in starts))


def encode(message: Message) -> list[Any]:
    values = {k: encode(v) if isinstance(v, Message) else v for k, v in message.values.items()}
    return [TABLE.codes.get(message.template, message.template), values]


def decode(stored: list[Any]) -> Message:
    key, values = stored
    if values:
        values = {k: decode(v) if isinstance(v, list) else v for k, v in values.items()}
    return Message(TABLE.texts.get(key) or _unlisted(key, values), values)


def _unlisted(key: str, names: Mapping[str, object]) -> str:
    """A newer paydesk may have stored a code that this one lacks. Its values are still shown."""
    if names and CODE.fullmatch(key):
        return f"{key} ({', '.join(f'{name}: {{{name}}}' for name in names)})"
    return key
