"""The one way in for a table in a file."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from boostlab.tables.columns import typed_table
from boostlab.tables.delimited import read_delimited
from boostlab.tables.options import MAX_FILE_BYTES, Options, check_size
from boostlab.tables.parquet import read_parquet
from boostlab.tables.workbook import read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (xls) or password-protected workbook. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF. Save the table as CSV, xlsx or Parquet",
}


def read_table(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    name: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | str | None = "auto",
    names: Sequence[str] | None = None,
    footer: int | None = None,
    skip_lines: Sequence[int] = (),
    pad: bool = False,
    na_values: Sequence[str | float] = (),
    text_columns: Sequence[str] = (),
    number_columns: Sequence[str] = (),
    dayfirst: bool | None = None,
    date_format: str | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, whitespace-separated, xlsx or Parquet file, as people save them.

    The content decides the format, whatever the extension. Most files need no other argument. Where a file can be
    read in two ways, a ValueError names the cause and the argument that settles it. Lines count from 1.

    Parameters
    ----------
    source : a local path, or the bytes of a file
    name : the file name to show in messages
    sep : the character between fields; " " is any run of spaces and tabs
    decimal, thousands : the marks in numbers; either one implies the other
    encoding : needed for text that is not UTF-8, UTF-16 with a byte-order mark, or Western European
    sheet : a sheet's name, or its number from 1
    header : the line that holds the names, or False if there is none
    names : names to use in place of the file's
    footer : how many rows to leave out at the end
    skip_lines : lines to leave out
    pad : read the fields that a short row lacks as missing
    na_values : more words or numbers that mean "missing"
    text_columns, number_columns : columns to read as text, or as numbers, whatever they look like
    dayfirst : whether 01/02/2024 is in February
    date_format : a `strptime` format for dates spelled in some other way, or "excel" for day numbers

    Returns
    -------
    A DataFrame with unique names and a RangeIndex. `attrs["notes"]` lists what was left out or assumed.

    Examples
    --------
    >>> table = read_table(b"Trial 4\n\nday;mass\n30.06.2024;1.250,5\n01.07.2024;n/a\n")
    >>> table
             day    mass
    0 2024-06-30  1250.5
    1 2024-07-01     NaN
    >>> table.attrs["notes"]
    ['Left out line 1 above the table.']
    """
    options = Options(
        sep, decimal, thousands, encoding, sheet, header, names, footer, skip_lines, pad,
        na_values, text_columns, number_columns, dayfirst, date_format,
    )  # fmt: skip
    label = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "")
    try:
        return _read(_content(source), options)
    except (ValueError, OSError) as error:
        raise ValueError(f"{label}: {error}" if label else str(error)) from None


def _read(data: bytes, options: Options) -> pd.DataFrame:
    for signature, what in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"The file is {what}.")
    if data.startswith(b"PAR1") and b"\0" in data[:4096]:  # a CSV's first name may be PAR1
        return read_parquet(data, options)
    grid = read_workbook(data, options) if data.startswith(b"PK\x03\x04") else read_delimited(data, options)
    del data  # frees the file's bytes before the columns are converted
    return typed_table(grid)


def _content(source: object) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        check_size(memoryview(source).nbytes, MAX_FILE_BYTES, "has")
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source must be a path or the bytes of a file, not {type(source).__name__}.")
    if "://" in os.fspath(source):
        raise ValueError("Only local files are read. Download the file, and pass its path.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises on a name like "~$a.xlsx")
    if not path.is_file():
        raise ValueError("This is not a file." if path.exists() else "There is no such file. Check the path.")
    check_size(path.stat().st_size, MAX_FILE_BYTES, "has")
    return path.read_bytes()
