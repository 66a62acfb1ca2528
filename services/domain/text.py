"""Text for people, kept as template and values so that it is translated where it is shown."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CODE = re.compile(r"[A-Za-z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Message:
    template: str
    values: dict[str, "str | Message"] = field(default_factory=dict)

    def render(self, translate: Callable[[str], str]) -> str:
        values = {
            name: value.render(translate) if isinstance(value, Message) else value
            for name, value in self.values.items()
        }
        return translate(self.template).format(**values)

    def __str__(self) -> str:
        return self.render(str)


def msg(template: str, /, **values: object) -> Message:
    """The template must be a literal: outside text goes in the values."""
    texts: dict[str, str | Message] = {}
    for name, value in values.items():
        texts[name] = value if isinstance(value, Message) else storable(str(value))
    return Message(template, texts)


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which databases refuse."""
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def is_code(text: str) -> bool:
    """Such as `13.1` or `CARD_DECLINED`. Anything else may be prose, and name a customer."""
    return _CODE.fullmatch(text) is not None
