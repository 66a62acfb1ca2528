"""Reads words and ids from cells, and refuses ids that a spreadsheet has damaged."""

import re
from datetime import date, time, timedelta
from functools import lru_cache
from unicodedata import normalize

from services.domain.errors import InputError
from services.domain.objects import MAX_ID_LENGTH

# Only a workbook has cells that are not text.
Cell = str | float | date | time | timedelta

BLANKS = frozenset({"", "-", "--", "‐", "–", "—", "―", "−", "ー"})
# A spreadsheet keeps 15 significant digits of a number.
EXACT_BELOW = 10**15

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
_NOT_IN_KEY = re.compile(r"[^\w#]|_")
_NUMBER_FOR_ID = re.compile(
    r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+|\d+[.,]0+|\d{1,3}([, ]\d{3})+(\.0+)?"
)
# Exporters add these so that a spreadsheet takes a cell for neither a number nor a formula.
TEXT_MARKS = "='`"
_KEPT_AS_TEXT = re.compile('="(.*)"|[\'`](.*)')
_NO_VALUE = frozenset({"null", "none", "nan", "n/a", "\\n"})
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")


class AmbiguousCell(Exception):
    """A cell can be read in two ways. The import then scans the whole file to decide."""


def tidy(text: str) -> str:
    """Turns full-width characters into plain ones, and drops invisible ones and outer spaces."""
    return (text if text.isascii() else normalize("NFKC", text).translate(_INVISIBLE)).strip()


def unmarked(text: str) -> str:
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return (kept[1] or kept[2] or "").strip() if kept else text


@lru_cache(maxsize=1024)
def name_key(text: str) -> str:
    """A key that is equal for names that differ only in case, spacing and punctuation."""
    return _NOT_IN_KEY.sub("", tidy(text).casefold())


def shown(cell: object) -> str:
    return repr(str(cell)[:60])


def read_word(cell: Cell) -> str:
    text = str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
    if len(text) > MAX_ID_LENGTH:
        raise InputError("it is longer than {limit} characters", limit=MAX_ID_LENGTH)
    if not text.isprintable():
        raise InputError("{value} holds a line break or a control character", value=shown(text))
    return text


def read_id(cell: Cell) -> str | None:
    if not isinstance(cell, str):
        if isinstance(cell, int | float) and not isinstance(cell, bool) and _is_whole(cell):
            return str(int(cell))
        raise _mangled(cell)
    if cell.isalnum() and len(cell) > 4:
        return read_word(cell)
    cell = unmarked(cell)
    if _NUMBER_FOR_ID.fullmatch(cell) or _FORMULA_ERROR.fullmatch(cell):
        raise _mangled(cell)
    return None if cell.lower() in _NO_VALUE else read_word(cell) or None


def read_id_after_hash(cell: Cell) -> str | None:
    """Reads an id without its leading #, because shops show order 1001 as #1001."""
    if isinstance(cell, str) and cell[0] == "#" and not _FORMULA_ERROR.fullmatch(cell):
        cell = cell[1:].lstrip()
    return read_id(cell)


def _is_whole(number: float) -> bool:
    return 0 <= number < EXACT_BELOW and number == int(number)


def _mangled(cell: Cell) -> InputError:
    return InputError(
        "{value} is what a spreadsheet made of an id, and digits may be lost. "
        "Export the file again, with this column as text",
        value=shown(cell),
    )
