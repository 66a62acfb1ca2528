"""Composing many alerts into one text that no chat service reads as markup."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from services.core.config.dashboard import DashboardSettings
from services.domain.text import Message

SHOWN_OF_A_GROUP = 5
MAX_VALUE_LENGTH = 120

# Services escape markup differently, so its characters are replaced by full-width ones.
_MARKUP = re.compile(
    r"""[<>&\[\]()*`~@#|\\{}!$]
    | (?<![^\W_])_ | _(?![^\W_])  # emphasis, but not the inside of ACTION_REQUIRED
    | (?<=\w)[.:](?=[^\W\d]|/)    # what would turn into a link
    | ^[=+]
    """,
    re.VERBOSE,
)
_TO_FULL_WIDTH = 0xFEE0


@dataclass(frozen=True)
class Alert:
    account: str
    key: str
    message: Message
    link: Mapping[str, str]


def compose(alerts: Sequence[Alert], dashboard: DashboardSettings) -> tuple[str, str]:
    """A title and a body, with a few examples of each kind of alert."""
    groups = defaultdict(list)
    for alert in alerts:
        groups[alert.account, alert.message.template].append(alert)
    paragraphs = []
    for group in groups.values():
        lines = [_line(alert, dashboard) for alert in group[:SHOWN_OF_A_GROUP]]
        if len(group) > SHOWN_OF_A_GROUP:
            lines.append(f"... and {len(group) - SHOWN_OF_A_GROUP} more like these")
        paragraphs.append("\n".join(lines))
    title = "paydesk: 1 alert" if len(alerts) == 1 else f"paydesk: {len(alerts)} alerts"
    return title, "\n\n".join(paragraphs)


def _line(alert: Alert, dashboard: DashboardSettings) -> str:
    params = dict(alert.link)
    page = params.pop("page", "exceptions")
    base = dashboard.url or f"http://127.0.0.1:{dashboard.port}"
    url = f"{base}/{page}?{urlencode(params)}".removesuffix("?")
    account = f"{alert.account}: " if alert.account else ""
    return f"{account}{_rendered(alert.message)}\n{url}"


def _rendered(message: Message) -> str:
    values = {
        name: _rendered(value) if isinstance(value, Message) else _inert(value)
        for name, value in message.values.items()
    }
    return message.template.format(**values)


def _inert(text: str) -> str:
    one_line = "".join(c if c.isprintable() else " " for c in text[:MAX_VALUE_LENGTH])
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), one_line)
