"""Take the cells of one sheet of an xlsx workbook."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import IO

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from boostlab.tables.advice import Choice, OptionNeeded
from boostlab.tables.dates import EPOCH_1900, EPOCH_1904
from boostlab.tables.grid import Grid
from boostlab.tables.head import HEAD_ROWS, Head
from boostlab.tables.layout import Layout
from boostlab.tables.options import MAX_SHEET_CELLS, Options, check_size
from boostlab.tables.spellings import ANY_NUMBER, DURATION

Sheet = Sequence[Sequence[object]]  # by row, then column

_FROM_1904 = re.compile(rb"""date1904=["'](?:1|true)""")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)["'][^>]*(?<!/)>""")


def read_workbook(data: bytes, options: Options) -> Grid:
    """The cells of the chosen sheet, or of the only one that holds a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_archive(archive)
            epoch = EPOCH_1904 if _FROM_1904.search(archive.read("xl/workbook.xml")) else EPOCH_1900
        name, rows = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), options.sheet)
    except (zipfile.BadZipFile, zlib.error, CalamineError, EOFError, RuntimeError) as error:
        raise ValueError(f"The file is not a readable xlsx workbook ({error}). Save it again.") from error
    columns, stored = [], {}
    for position, cells in enumerate(zip(*rows, strict=True)):
        columns.append(pa.chunked_array([_texts(cells, epoch)], pa.string()))
        stored[position] = pa.chunked_array([[type(cell) in (int, float) for cell in cells]])
    layout = Layout(
        Head(zip(*(column[:HEAD_ROWS].fill_null("").to_pylist() for column in columns), strict=True), options)
    )
    layout.notes.insert(0, f"Read sheet {name!r}.")
    return Grid(layout, columns, stored=stored, epoch=epoch)


def _texts(cells: Sequence[object], epoch: datetime) -> list[str | None]:
    """A column's cells as a CSV would spell them."""
    if time in map(type, cells):  # among times, one past 24 hours comes as a date just after the epoch
        day_0 = max(epoch, datetime(1899, 12, 31))  # early in 1900, which spreadsheets take for a leap year
        cells = [
            cell - day_0 if isinstance(cell, datetime) and cell.year == (day_0 + timedelta(1)).year else cell
            for cell in cells
        ]
    return [_text(cell) or None for cell in cells]


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= 2**53:
        return str(int(cell))
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _check_archive(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError("The file is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV.")
    check_size(sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        with archive.open(member) as part:  # reading to the end also proves the size that the archive states
            rows, columns = _extent(part)
        if rows * columns > MAX_SHEET_CELLS:
            raise ValueError(
                f"A sheet spans at least {rows:,} rows and {columns:,} columns, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
            )


def _extent(part: IO[bytes]) -> tuple[int, int]:
    """The rectangle that holds a sheet's cells. All of it is allocated, however few of them are filled."""
    rows, columns, tail = 0, 0, b""
    while rows * columns <= MAX_SHEET_CELLS and (block := part.read(1 << 20)):
        found = _FILLED_CELL.findall(tail + block)
        tail = block[-200:]
        for letters in {letters for letters, _ in found}:
            columns = max(columns, sum((code & 31) * 26**power for power, code in enumerate(letters[::-1])))
        rows = max([rows, *(int(number) for _, number in found)])
    return rows, columns


def _choose_sheet(book: CalamineWorkbook, sheet: str | int | None) -> tuple[str, Sheet]:
    sheets = [info for info in book.sheets_metadata if info.typ == SheetTypeEnum.WorkSheet]
    names = [info.name for info in sheets]
    if sheet is not None:
        name = names[sheet - 1] if isinstance(sheet, int) and sheet <= len(names) else str(sheet)
        if name not in names:
            raise OptionNeeded(f"There is no sheet {sheet!r}, only {names}.", _first_of(names))
        return name, _cells(book, name)
    visible = [info.name for info in sheets if info.visible == SheetVisibleEnum.Visible]
    filled = {name: cells for name in visible if (cells := _cells(book, name))}
    tables = [name for name in filled if _has_numbers(filled[name])] or list(filled)  # a sheet of notes has none
    if len(tables) > 1:
        raise OptionNeeded(f"Several sheets hold data: {tables}.", _first_of(tables))
    if not tables:
        raise ValueError("The workbook is empty.")
    return tables[0], filled[tables[0]]


def _first_of(names: list[str]) -> Choice:
    return Choice({"sheet": names[0] if names else None}, "for the first of them, and likewise for another")


def _cells(book: CalamineWorkbook, name: str) -> Sheet:
    # Later versions of calamine warn about a default for merged cells, by an argument that earlier ones lack.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return book.get_sheet_by_name(name).to_python(skip_empty_area=False)


def _has_numbers(rows: Sheet) -> bool:
    return any(re.fullmatch(f"{ANY_NUMBER}|{DURATION}", str(cell)) for row in rows[:HEAD_ROWS] for cell in row)
