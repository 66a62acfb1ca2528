"""Translation, from the gettext catalogues in pages/locale."""

from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from pages.widgets.markup import plain
from pages.widgets.visit import visit
from services.domain.text import Message, msg

LANGUAGES = {"en": "English", "ja": "日本語"}
LANGUAGE_COOKIE = "paydesk_language"
LOCALE_FOLDER = Path(__file__).parent.parent / "locale"


@cache
def _catalogue(language: str) -> NullTranslations:
    """Compiled on first use, so that no compiled file can go stale."""
    source = LOCALE_FOLDER / language / "LC_MESSAGES" / "paydesk.po"
    if not source.exists():
        return NullTranslations()
    compiled = BytesIO()
    with source.open("rb") as file:
        write_mo(compiled, read_po(file))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def _translate(template: str) -> str:
    # To gettext, the empty text names the catalogue's header.
    return template and _catalogue(visit().language).gettext(template)


def _(template: str, /, **values: object) -> str:
    """Translated, with the values made inert for Markdown."""
    return markdown(msg(template, **values)) if values else _translate(template)


def N_(template: str) -> str:
    """Marks a constant for the catalogue; `_()` translates it where it is shown."""
    return template


def tr(message: Message) -> str:
    """For places that take no Markdown."""
    return message.render(_translate)


def markdown(message: Message) -> str:
    """For places that render Markdown."""
    values = {
        name: markdown(value) if isinstance(value, Message) else plain(value)
        for name, value in message.values.items()
    }
    return _translate(message.template).format(**values)
