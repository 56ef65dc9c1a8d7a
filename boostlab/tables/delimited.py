"""Split a text file into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from boostlab.tables.cells import PADDING
from boostlab.tables.grid import Grid
from boostlab.tables.layout import HEAD_ROWS, Layout, Row, find_layout, fits
from boostlab.tables.options import Options
from boostlab.tables.separators import WHITESPACE, find_separator

_HEAD_CHARACTERS = 20_000
_BATCH_CELLS = 200_000


def read_delimited(data: bytes, options: Options) -> Grid:
    """The cells of a CSV, TSV or whitespace-separated file."""
    data, encoding = _as_utf8(data, options.encoding)
    head = _head(data)
    declared = re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;\t]*\s*', head[0], re.IGNORECASE)  # Excel's hint
    sep = options.sep or (declared[1] if declared else find_separator(head))
    rows = list(islice(_rows(data, sep, 2 if declared else 1), len(head)))
    layout = find_layout(rows, options, "line")
    if encoding == "cp1252" and not options.encoding:
        layout.notes.append("Read the text as Western European. If letters look wrong, pass encoding=.")
    # Arrow knows neither runs of spaces nor a space before an opening quote.
    regular = sep != WHITESPACE and not (b'"' in data and f'{sep} "'.encode() in data)
    grid = _regular_grid(data, sep, layout) if regular else None
    if grid is None:
        grid = _irregular_grid(data, sep, layout)
    if regular and not grid.misfits and encoding == "utf_8" and sep != ";":
        grid.clean_sep = sep
    grid.usual_decimal = None if sep == ";" else "."
    return grid


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    # Tables are not prose, so the library's scoring of prose is turned off: the first candidate that decodes wins.
    candidates = [encoding.lower().removesuffix("-sig")] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    text = from_bytes(
        data, cp_isolation=candidates, steps=1, chunk_size=1, threshold=np.inf, preemptive_behaviour=False
    ).best()
    if text is None:
        raise ValueError(
            f"The file is not {encoding or 'UTF-8, UTF-16 or Western European'} text, an xlsx workbook or Parquet. "
            "If it is text, pass its encoding, such as encoding='cp1251'."
        )
    return data if text.encoding == "utf_8" else str(text).encode(), text.encoding


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _head(data: bytes) -> list[str]:
    head, size = [], 0
    for line in islice(_lines(data), 10 * HEAD_ROWS):
        head.append(line)
        size += 0 if line.startswith("#") else len(line)
        if size > _HEAD_CHARACTERS and len(head) > 20:
            break
    start = "".join(head)[:4096]
    if not start.strip(PADDING):
        raise ValueError("The file is empty.")
    if len(re.findall(r"[\0-\x08\x0e-\x19]", start)) > max(len(start) / 25, 2):
        raise ValueError(
            "The file is binary, not text, an xlsx workbook or Parquet. Save it as one of these. "
            "For UTF-16 text with no byte-order mark, pass encoding='utf-16-le'."
        )
    if re.match(r"\s*(<[?!a-zA-Z]+[ >]|\[?\s*\{|\[\s*\[)", start) and not start.startswith("<NA>"):
        raise ValueError("The file looks like HTML, XML or JSON, not a table. Save it as CSV, xlsx or Parquet.")
    return head


def _rows(data: bytes, sep: str, start: int) -> Iterator[Row]:
    """Each row from line `start` on, with the line on which it begins."""
    lines = islice(enumerate(_lines(data), 1), start - 1, None)
    for number, line in lines:
        if '"' not in line:
            cells = line.split() if sep == WHITESPACE else line.rstrip("\r\n").split(sep)
        elif sep == WHITESPACE:
            cells = [quoted.replace('""', '"') or bare for quoted, bare in re.findall(r'"((?:[^"]|"")*)"|(\S+)', line)]
        else:
            rest = () if line.startswith("#") else chain((text for _, text in lines), _unclosed(number))
            try:
                cells = next(csv.reader(chain([line], rest), delimiter=sep, skipinitialspace=True))
            except csv.Error:
                cells = list(_unclosed(number))
        yield Row(number, cells)


def _unclosed(line: int) -> Iterator[str]:
    """Raises when it is read, which happens only if a quoted cell runs to the end of the file."""
    yield from ()
    raise ValueError(f'Line {line} opens a quote (") that is never closed. Close it or remove it.')


def _regular_grid(data: bytes, sep: str, layout: Layout) -> Grid | None:
    """Split at Arrow's speed, if every line is one whole row."""
    names = [str(position) for position in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=layout.start - 1, block_size=4 << 20),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in data, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = np.arange(layout.start, data.count(b"\n") + (not data.endswith(b"\n")) + 1, dtype=np.int32)
    return Grid(layout, table.columns, lines) if len(lines) == table.num_rows else None


def _irregular_grid(data: bytes, sep: str, layout: Layout) -> Grid:
    """Split row by row, setting aside the rows of another width."""
    width, misfits = layout.width, {}
    rows = _rows(data, sep, layout.start)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = [np.empty(0, np.int32)]
    while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
        for line, cells in batch:
            if len(cells) != width:
                tidy = [cell.strip(PADDING) for cell in cells]
                if any(tidy) and not fits(tidy, width):
                    misfits[line] = Row(line, tidy)
                cells[:] = (tidy + [""] * width)[:width]
        lines.append(np.array([row.line for row in batch], np.int32))
        for column, part in zip(chunks, zip(*(row.cells for row in batch), strict=True), strict=True):
            column.append(pa.array(part, pa.string()))
    return Grid(layout, [pa.chunked_array(column, pa.string()) for column in chunks], np.concatenate(lines), misfits)
