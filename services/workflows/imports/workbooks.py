"""The sheets of an xlsx file."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from services.domain.errors import InputError
from services.workflows.imports.files import MAX_BYTES, Content, Grid, open_content
from services.workflows.imports.sheet_scan import SheetScan

MAX_CELLS = 8_000_000
# Real workbooks unpack to about ten times their size.
MAX_PACKING = 100
_SMALL = 10 * 1024**2
_DAMAGED = (BadZipFile, CalamineError, expat.ExpatError, zlib.error, EOFError, RuntimeError)


def is_workbook(content: Content) -> bool:
    with open_content(content) as stream:
        start = stream.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(
            "This is an old .xls file, or a workbook with a password. Save it as xlsx or CSV."
        )
    return start == b"PK\x03\x04"


def sheet_grids(content: Content, wanted: str | None) -> Iterator[Grid]:
    try:
        with open_content(content) as stream:
            _check_size(stream)
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)
        for name in _sheet_names(workbook, wanted):
            sheet = workbook.get_sheet_by_name(name)
            if sheet.start is not None:
                yield Grid(sheet.iter_rows, name)
    except (*_DAMAGED, ValueError, AttributeError) as error:
        raise InputError("The file is not a whole xlsx workbook ({why}).", why=error) from None


def _sheet_names(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if not wanted:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if named := [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]:
        return named
    raise InputError(
        "There is no sheet {name}. The workbook has: {sheets}.",
        name=repr(wanted),
        sheets=", ".join(sheet.name for sheet in sheets),
    )


def _check_size(stream: BinaryIO) -> None:
    """Measures each sheet first, because calamine loads all its cells, even empty ones."""
    with ZipFile(stream) as archive:
        parts = archive.infolist()
        packed = sum(part.compress_size for part in parts)
        if sum(part.file_size for part in parts) > min(MAX_BYTES, _SMALL + packed * MAX_PACKING):
            raise InputError(
                "The workbook unpacks to over 1 GiB, or to over 100 times its size. Save it as CSV."
            )
        cells = 0
        for part in parts:
            if part.filename.lower().endswith(".bin") and "sheets/" in part.filename:
                raise InputError("This is a binary workbook. Save it as xlsx or CSV.")
            if part.filename.lower().endswith(".xml"):
                with archive.open(part) as xml:
                    cells += SheetScan(MAX_CELLS - cells).measure(xml)
