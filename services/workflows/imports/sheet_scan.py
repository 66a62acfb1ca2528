"""A look at a sheet's XML, for what the workbook reader would not survive or would hide."""

from typing import IO
from xml.parsers import expat

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from services.domain.errors import InputError


class SheetScan:
    """Scans a sheet's XML for its size, and for failed or uncalculated formulas.

    calamine would return those as empty cells, and an empty refund cell means "no refund".
    """

    def __init__(self, limit: int) -> None:
        self.rows = self.columns = 0
        self._limit = limit
        self._row = self._column = 0
        self._columns_by_letters: dict[str, int] = {}
        self._previous = self._cell_type = ""
        self._awaits_result = False
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._element

    def measure(self, xml: IO[bytes]) -> int:
        """The number of cells in the rectangle from A1 that holds the values."""
        while block := xml.read(1 << 20):
            self._parser.Parse(block)
        self._check_result()
        return self.rows * self.columns

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        previous, self._previous = self._previous, name
        if self._awaits_result:
            if name == "v":
                self._parser.CharacterDataHandler = self._note_result
            else:
                self._check_result()
        if name == "c":
            self._enter_cell(attributes)
        elif name == "f" and previous == "c":
            # The result of a text formula may well be empty.
            self._awaits_result = self._cell_type not in ("str", "inlineStr")
        elif name in ("v", "is") and (self._row > self.rows or self._column > self.columns):
            self.rows, self.columns = max(self.rows, self._row), max(self.columns, self._column)
            if self.rows * self.columns > self._limit:
                raise InputError(
                    "The workbook is over the limit of 8,000,000 cells, counting empty ones, at "
                    "{cell}. Delete stray cells, or save it as CSV.",
                    cell=self._cell(),
                )
        elif name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif name == "table-cell":
            raise InputError("This is an OpenDocument file. Save it as xlsx or CSV.")

    def _enter_cell(self, attributes: dict[str, str]) -> None:
        if place := attributes.get("r"):
            letters = place.rstrip("0123456789")
            if letters not in self._columns_by_letters:
                self._columns_by_letters[letters] = xl_cell_to_rowcol(place.upper())[1] + 1
            self._row, self._column = int(place[len(letters) :]), self._columns_by_letters[letters]
        else:
            self._column += 1
        self._cell_type = attributes.get("t", "")
        if self._cell_type == "e":
            raise InputError(
                "Cell {cell} holds a formula error such as #N/A. Correct or clear it.",
                cell=self._cell(),
            )

    def _note_result(self, _text: str) -> None:
        self._awaits_result = False
        self._parser.CharacterDataHandler = None

    def _check_result(self) -> None:
        if self._awaits_result:
            raise InputError(
                "Cell {cell} holds a formula that was never calculated. "
                "Open the workbook in a spreadsheet and save it.",
                cell=self._cell(),
            )

    def _cell(self) -> str:
        return str(xl_rowcol_to_cell(self._row - 1, self._column - 1))
