"""Reads amounts as people and spreadsheets write them."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_symbol, is_currency

from services.domain.errors import InputError
from services.domain.money import parse_amount, usual_decimals
from services.workflows.imports.options import DecimalMark
from services.workflows.imports.reading.cells import AmbiguousCell, Cell, shown, tidy

_PLAIN = re.compile(r"[0-9]{1,16}(\.[0-9]{1,2})?")
# Splits a cell into the text before the number, the number, and the text after it.
# The point in "Rs.100" belongs to the currency's sign.
_SIGNED = re.compile(
    r"([^0-9#]{0,12}?)((?:(?<!\w)[.,])?[0-9](?:[0-9.,' ’]{0,40}[0-9])?)([^0-9]{0,12})"
)
_EXPONENT = re.compile(r"-?[0-9.,]+[eE][+-]?[0-9]+")
_MINUS = re.compile(r"[-−–▲△]")
# Japanese invoices write ¥1,000- for a positive amount, so that no digit can be added.
_YEN_SIGN = re.compile(r"[¥\\]")
_AROUND_SIGN = re.compile(r"[-−–▲△+() ]")
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{gap}' ’])([0-9]{{2,3}}(?P=gap))*[0-9]{{3}})"
        rf"([{mark}](?P<part>[0-9]+))?"
    )
    for mark, gap in ((DecimalMark.POINT, ","), (DecimalMark.COMMA, "."))
}
# Signs in everyday use that the locale data lacks. Japanese code pages show ¥ as a backslash.
_OTHER_SIGNS = {"JPY": ("円", "\\"), "CNY": ("元", "RMB"), "KRW": ("원",), "USDT": ("₮",)}


class AmountReader:
    """Reads one file's amounts. Its unambiguous amounts decide how to read one like 1,234."""

    def __init__(self, mark: DecimalMark | None = None) -> None:
        self._allowed = [mark] if mark else list(DecimalMark)
        self._seen: set[DecimalMark] = set()
        self.has_seen_all = False

    def read(self, cell: Cell, currency: str) -> Decimal:
        if not isinstance(cell, str):
            return _stored_number(cell)
        if (plain := _PLAIN.fullmatch(cell)) and DecimalMark.POINT in self._allowed:
            if plain[1]:
                self._seen.add(DecimalMark.POINT)
            return Decimal(cell)
        parts = _SIGNED.fullmatch(cell)
        if not parts:
            raise _no_amount(cell)
        sign = _AROUND_SIGN.sub("", parts[1] + parts[3])
        if sign and sign.upper().rstrip(".") not in _signs(currency):
            raise InputError(
                "{value} has {sign}, which is not a sign of {currency}",
                value=shown(cell),
                sign=shown(sign),
                currency=currency,
            )
        amount = parse_amount(self._digits(parts[2], currency))
        return -amount if _is_negative(cell, before=parts[1], after=parts[3]) else amount

    def _digits(self, text: str, currency: str) -> str:
        readings = {
            mark: (re.sub("[^0-9]", "", found["whole"]) or "0")
            + (f".{found['part']}" if found["part"] else "")
            for mark in self._allowed
            if (found := _SPELLINGS[mark].fullmatch(text))
        }
        if not readings:
            raise _no_amount(text)
        if len(readings) == 1:
            self._seen.update(readings)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if not self.has_seen_all:
            raise AmbiguousCell
        marks = self._seen or _natural_marks(text, currency)
        if len(marks) != 1:
            raise InputError(
                "{value} may have a thousands separator or three decimals. "
                "Choose the decimal mark (on the command line, --decimal . or --decimal ,)",
                value=shown(text),
            )
        return readings[next(iter(marks))]


def _is_negative(cell: str, before: str, after: str) -> bool:
    """Brackets are a minus when they enclose the number, as in $(5), but not in (USD) 5."""
    opened = before.count("(") - before.count(")")
    if opened != after.count(")") - after.count("("):
        raise _no_amount(cell)
    if _YEN_SIGN.search(before) and _MINUS.search(after):
        raise InputError(
            "{value} ends in a dash, which may be a minus or only the end of a yen amount. "
            "Remove it, or put the minus in front",
            value=shown(cell),
        )
    return opened > 0 or bool(_MINUS.search(before + after))


def _natural_marks(text: str, currency: str) -> set[DecimalMark]:
    """The decimal mark that the currency implies, if any.

    Yen have no decimals, so 1,234 yen is whole. Dinars and tokens have three or more, so 1.234
    is a fraction. For dollars, either could be meant.
    """
    decimals = usual_decimals(currency) if is_currency(currency) else 8
    natural = decimals == 0 if "," in text else decimals >= 3
    return {DecimalMark.POINT} if natural else set()


def _stored_number(cell: Cell) -> Decimal:
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        raise _no_amount(cell)
    # A spreadsheet shows 15 digits. Any further ones are only floating-point error.
    number = Decimal(f"{cell:.15g}")
    if abs(cell) >= 1e15:
        raise InputError("{value} has more digits than a spreadsheet keeps", value=shown(cell))
    return parse_amount(f"{number:f}")


@lru_cache(maxsize=256)
def _signs(currency: str) -> frozenset[str]:
    locales = [Locale.parse(name) for name in ("en_US", "en_CA", "ja")]
    with suppress(UnknownLocaleError, ValueError):
        # A currency's code begins with its country's code, whose locale knows the local sign.
        locales.append(Locale.parse(f"und_{currency[:2]}"))
    symbols = {get_currency_symbol(currency, locale) for locale in locales}
    symbols.update(_OTHER_SIGNS.get(currency, ()), [currency])
    signs = {tidy(symbol).upper().rstrip(".") for symbol in symbols}
    return frozenset(sign + code for sign in signs for code in ("", currency))


def _no_amount(cell: Cell) -> InputError:
    if _EXPONENT.fullmatch(str(cell)[:40]):
        return InputError(
            "{value} has an exponent, and may have been rounded. Save it with all its digits",
            value=shown(cell),
        )
    return InputError("{value} is not an amount", value=shown(cell))
