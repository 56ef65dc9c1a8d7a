"""Take the cells of one sheet of an xlsx workbook."""

import io
import re
import zipfile
import zlib
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum

from boostlab.tables.grid import Grid
from boostlab.tables.layout import HEAD_ROWS, Layout
from boostlab.tables.options import MAX_SHEET_CELLS, Options, check_size
from boostlab.tables.spellings import ANY_NUMBER

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)([0-9]+)["'][^>]*(?<!/)>""")


def read_workbook(data: bytes, options: Options) -> Grid:
    """The cells of the chosen sheet, or of the only one that holds a table."""
    try:
        _check_archive(data)
        with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
            name, cells = _choose_sheet(book, options.sheet)
    except (zipfile.BadZipFile, zlib.error, CalamineError, EOFError, RuntimeError) as error:
        raise ValueError(f"The file is not a readable xlsx workbook ({error}). Save it again.") from error
    layout = Layout(([_text(cell) for cell in row] for row in cells[:HEAD_ROWS]), options, "row")
    layout.notes.insert(0, f"Read sheet {name!r}.")
    columns = [pa.chunked_array([[_text(cell) or None for cell in column]], pa.string()) for column in cells.T]
    stored = [pa.chunked_array([[type(cell) in (int, float) for cell in column]]) for column in cells.T]
    return Grid(layout, columns, stored=dict(enumerate(stored)))


def _text(cell: object) -> str:
    return repr(float(cell)) if type(cell) is int and abs(cell) > 2**53 else str(cell)


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError(
                "The file is a zip archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
            )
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


def _choose_sheet(book: pd.ExcelFile, sheet: str | int | None) -> tuple[str, np.ndarray]:
    sheets = [info for info in book.book.sheets_metadata if info.typ == SheetTypeEnum.WorkSheet]
    names = [info.name for info in sheets]
    if sheet is not None:
        name = names[sheet - 1] if isinstance(sheet, int) and sheet <= len(names) else str(sheet)
        if name not in names:
            raise ValueError(f"There is no sheet {sheet!r}. Pass sheet= with one of {names}.")
        return name, _cells(book, name)
    visible = [info.name for info in sheets if info.visible == SheetVisibleEnum.Visible]
    filled = {name: cells for name in visible if (cells := _cells(book, name)).size}
    tables = [name for name in filled if _has_numbers(filled[name])] or list(filled)  # a sheet of notes has none
    if len(tables) > 1:
        raise ValueError(f"Several sheets hold data: {tables}. Choose one, as in sheet={tables[0]!r}.")
    if not tables:
        raise ValueError("The workbook is empty.")
    return tables[0], filled[tables[0]]


def _cells(book: pd.ExcelFile, name: str) -> np.ndarray:
    return pd.read_excel(book, name, header=None, dtype=object, na_filter=False).to_numpy()


def _has_numbers(cells: np.ndarray) -> bool:
    return any(re.fullmatch(ANY_NUMBER, str(cell)) for cell in cells[:HEAD_ROWS].flat)
