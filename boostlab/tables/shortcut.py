"""Let pandas parse the numbers of a large, clean CSV. At the first doubt, the file is read cell by cell instead."""

import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import MISSING_VALUE, Cells, without
from boostlab.tables.columns import typed_table
from boostlab.tables.dates import are_serial_days
from boostlab.tables.delimited import read_delimited
from boostlab.tables.grid import Grid, check_summary
from boostlab.tables.layout import unique_names
from boostlab.tables.numbers import identifier, plain_numbers
from boostlab.tables.options import Options

LARGE = 2_000_000  # bytes
_LARGEST_UPLOAD = 120_000_000  # pandas holds the table twice for a moment, on top of the upload
_START = 1 << 17
# Earlier versions round the last digit wrongly, and are no faster than the cell-by-cell route.
_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)


def read_clean(source: Path | bytes, options: Options) -> pd.DataFrame | None:
    """The table, or None if the file or the options need a look at every cell."""
    cell_options = (options.decimal_mark, options.na_values, options.date_format, options.skip_lines, options.footer)
    if not _EXACT or any(cell_options) or options.encoding or options.text_columns or options.number_columns:
        return None
    if isinstance(source, bytes) and len(source) > _LARGEST_UPLOAD:
        return None
    try:
        with _open(source) as file:
            start = read_delimited(file.read(_START) + file.readline(), options)
            file.seek(-min(file.tell(), _START), io.SEEK_END)
            last = file.read().rstrip(b"\r\n").rpartition(b"\n")[2]
        if not start.clean_sep or last.count(start.clean_sep.encode()) < start.layout.width - 1:  # a footer
            return None
        return _read_rest(source, start, options)
    except ValueError:  # the other route knows the line, and words the message
        return None


def _open(source: Path | bytes) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def _read_rest(source: Path | bytes, start: Grid, options: Options) -> pd.DataFrame | None:
    layout, cells = start.layout, [without(column, MISSING_VALUE) for column in start.columns]
    numbers = {j: values for j, column in enumerate(cells) if (values := _measurements(column)) is not None}
    texts = [j for j in range(layout.width) if j not in numbers]
    if not numbers or not all(layout.names[j] for j in texts):
        return None
    if any(are_serial_days(layout.names[j], numbers[j]) for j in numbers):
        return None
    marks = sorted(MISSING_VALUE)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = pd.read_csv(
            source if isinstance(source, Path) else io.BytesIO(source),
            sep=start.clean_sep,
            header=None,
            skiprows=layout.start - 1,
            compression=None,
            dtype={j: str for j in texts if plain_numbers(cells[j]) is not None},  # slow, so only where needed
            keep_default_na=False,
            na_values={j: marks if j in numbers else [""] for j in range(layout.width)} if texts else marks,
        )
    if table.shape[1] != layout.width or not all(_agrees(table[j], numbers[j], cells[j]) for j in numbers):
        return None
    if not all(isinstance(table[j].dtype, pd.StringDtype) or table[j].dtype == bool for j in texts):
        return None
    words = [pa.chunked_array(table[j]).cast(pa.large_string()) for j in texts]
    if any(pc.any(pc.starts_with(column, ' "')).as_py() for column in words):  # skipinitialspace is slow
        return None
    if _has_empty_row(table, list(numbers)) or _has_short_row(source, start, table, words):
        return None
    names = unique_names(layout.names)
    rest = Grid(replace(layout, names=[names[j] for j in texts]), words, np.arange(len(table) if texts else 0))
    check_summary(rest)
    for j, (_, column) in zip(texts, typed_table(rest, options).items(), strict=True):
        if column.dtype.kind in "if" and column.notna().any():  # its decimal mark bears on the other columns
            return None
        table[j] = column
    table.columns, table.attrs["notes"] = names, layout.notes
    return table


def _measurements(cells: Cells) -> Cells | None:
    values = plain_numbers(cells) if cells.null_count < len(cells) else None
    return values if values is not None and identifier(cells, values) is None else None


def _agrees(column: pd.Series, start: Cells, cells: Cells) -> bool:
    """Whether pandas read numbers, the same as ours where we have both, and spoiled no identifier."""
    if column.dtype.kind not in "if" or not np.array_equal(column[: len(start)], start.to_numpy(), equal_nan=True):
        return False
    if not pa.types.is_integer(start.type):
        return True
    lengths = pc.unique(pc.binary_length(cells)).drop_null().to_pylist()
    if len(lengths) == 1 and lengths[0] > 1 and column.min() < 10 ** (lengths[0] - 1):  # postcodes, say
        return False
    return column.dtype.kind == "i" or column.abs().max() < 2**53


def _has_empty_row(table: pd.DataFrame, numbers: list[int]) -> bool:
    """Whether a row has no number, as comments and footers have not."""
    rows = np.flatnonzero(table[numbers[0]].isna())
    return bool(table.iloc[rows, numbers].isna().all(axis=1).any())


def _has_short_row(source: Path | bytes, start: Grid, table: pd.DataFrame, words: list[Cells]) -> bool:
    """pandas fills a short row with blanks, so if the last column has any, the separators are counted."""
    if not table.iloc[:, -1].hasnans:
        return False
    sep = str(start.clean_sep)
    found = -sum(pc.sum(pc.count_substring(column, sep)).as_py() or 0 for column in words)
    with _open(source) as file:
        for _ in range(start.layout.start - 1):
            file.readline()
        while block := file.read(1 << 18):
            found += np.count_nonzero(np.frombuffer(block, np.uint8) == ord(sep))
    return found != len(table) * (table.shape[1] - 1)
