"""The one way in for a table in a file."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from boostlab.tables.advice import OptionNeeded
from boostlab.tables.columns import typed_table
from boostlab.tables.delimited import read_delimited
from boostlab.tables.options import MAX_EXPANDED_BYTES, MAX_FILE_BYTES, Earlier, Options, OptionValue, check_size
from boostlab.tables.parquet import read_parquet
from boostlab.tables.workbook import read_workbook

File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview

_CARRIED = ("encoding", "pad", "na_values", "date_format")  # these hold for any file from the same source
_COMPRESSED: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old (xls) or password-protected workbook. Save it as plain xlsx or CSV",
    b"%PDF-": "a PDF. Save the table as CSV, xlsx or Parquet",
}


def read_table(
    source: File,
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
    source : a local path, or the bytes of a file; it may be compressed with gzip, bzip2 or xz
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
    arguments = dict(locals())
    defaults = vars(Options())
    given = {key: value for key, value in arguments.items() if key in defaults and value is not defaults[key]}
    return _read_named(source, name, Options.of(given), given)


def read_like(
    source: File,
    table: pd.DataFrame,
    table_options: Mapping[str, OptionValue] | None = None,
    name: str | None = None,
    **options: OptionValue,
) -> pd.DataFrame:
    r"""Read new rows as `table` was read, with `table_options`. `options` are for this file, and come first.

    Columns get the names and kinds that they have in `table`. Its marks for missing values hold, and its separator,
    decimal mark and day order settle what this file leaves open. Options tied to the lines of its file do not apply.

    >>> options = {"dayfirst": True, "footer": 1}
    >>> table = read_table(b"plot,day\nA1,01/02/2024\nend,-\n", **options)
    >>> read_like(b"Plot,Day\n02,03/04/2024\n", table, options)
      plot        day
    0   02 2024-04-03
    """
    earlier = table_options or {}
    given = {key: earlier[key] for key in _CARRIED if key in earlier} | options
    return _read_named(source, name, Options.of(given, Earlier(table, Options.of(earlier))), given)


def _read_named(source: File, name: str | None, options: Options, given: Mapping[str, OptionValue]) -> pd.DataFrame:
    name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "")
    label = f"{name}: " if name else ""
    try:
        return _read(_expanded(_content(source)), options)
    except OptionNeeded as error:
        raise error.after(label, given) from None
    except (ValueError, OSError) as error:
        raise ValueError(f"{label}{error}") from None


def _expanded(data: bytes) -> bytes:
    opener = next((_COMPRESSED[signature] for signature in _COMPRESSED if re.match(signature, data)), None)
    if opener is None:
        return data
    try:
        with opener(io.BytesIO(data)) as file:
            check_size(file.seek(MAX_EXPANDED_BYTES + 1))  # seeking measures the content without keeping it
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"The compressed file is damaged ({error}). Copy or download it again.") from error


def _read(data: bytes, options: Options) -> pd.DataFrame:
    for signature, what in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"The file is {what}.")
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        raise ValueError("The file is a tar archive. Unpack it first.")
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
