"""Split a text file into cells."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from boostlab.tables.cells import PADDING, Cells
from boostlab.tables.grid import Grid
from boostlab.tables.layout import HEAD_ROWS, Layout, Row, find_layout, fits
from boostlab.tables.options import Options
from boostlab.tables.separators import WHITESPACE, find_separator

_HEAD_CHARACTERS = 20_000
_TAIL_BYTES = 2000
_BATCH_CELLS = 50_000


def read_delimited(data: bytes, options: Options) -> Grid:
    """The cells of a CSV, TSV or whitespace-separated file."""
    data, encoding = _as_utf8(data, options.encoding)
    head = _head(data)
    declared = re.fullmatch(r'"?sep=([ -!#-~\t])"?[,;\t]*\s*', head[0], re.IGNORECASE)  # Excel's hint
    sep = options.sep or (declared[1] if declared else find_separator(head))
    rows = list(islice(_rows(data, sep, skip=1 if declared else 0), len(head)))
    layout = find_layout(rows, options, "line")
    if encoding == "cp1252" and not options.encoding:
        layout.notes.append("Read the text as Western European. If letters look wrong, pass encoding=.")
    # Arrow knows neither runs of spaces nor a space before an opening quote.
    regular = sep != WHITESPACE and not (b'"' in data and f'{sep} "'.encode() in data)
    grid = _regular_grid(data, sep, layout) if regular else None
    if grid is None:
        grid = _irregular_grid(_rows(data, sep, skip=layout.start - 1), layout)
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


def _rows(data: bytes, sep: str, skip: int, above: int = 0) -> Iterator[Row]:
    """Each row after `skip` lines, with the line on which it begins. The file has `above` lines before `data`."""
    lines = islice(enumerate(_lines(data), above + 1), skip, None)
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
    """Split at Arrow's speed, if every line is one whole row. The last lines may be a footer, so they go one by one."""
    end = data.rfind(b"\n", 0, -_TAIL_BYTES) + 1
    quoted = b'"' in data
    if not end or (quoted and data.count(b'"', 0, end) % 2):
        return None
    names = [str(position) for position in range(layout.width)]
    try:
        batches = pyarrow.csv.open_csv(
            pa.BufferReader(pa.py_buffer(data)[:end]),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=layout.start - 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=quoted, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        body = _gathered((batch.columns for batch in batches), layout.width)
    except pa.ArrowInvalid:
        return None
    last = data.count(b"\n", 0, end)
    lines = np.arange(layout.start, last + 1, dtype=np.int32)
    if len(lines) != len(body[0]) or not len(lines):
        return None
    tail = _irregular_grid(_rows(data[end:], sep, skip=0, above=last), layout)
    columns = [pa.chunked_array(upper.chunks + lower.chunks) for upper, lower in zip(body, tail.columns, strict=True)]
    return Grid(layout, columns, np.concatenate([lines, tail.lines]), tail.misfits)


def _irregular_grid(rows: Iterator[Row], layout: Layout) -> Grid:
    """Split row by row, setting aside the rows of another width."""
    width, misfits, lines = layout.width, {}, array("i")

    def batches() -> Iterator[list[pa.Array]]:
        while batch := list(islice(rows, _BATCH_CELLS // width + 100)):
            for line, cells in batch:
                lines.append(line)
                if len(cells) != width:
                    tidy = [cell.strip(PADDING) for cell in cells]
                    if any(tidy) and not fits(tidy, width):
                        misfits[line] = Row(line, tidy)
                    cells[:] = (tidy + [""] * width)[:width]
            columns = zip(*(row.cells for row in batch), strict=True)
            yield [pa.array([cell or None for cell in column], pa.string()) for column in columns]

    return Grid(layout, _gathered(batches(), width), np.array(lines), misfits)


def _gathered(batches: Iterable[list[pa.Array]], width: int) -> list[Cells]:
    """Each column in one block of memory. Unlike many small blocks, it goes back to the system once it is converted."""
    schema = pa.schema({"cells": pa.string()})
    blocks = [io.BytesIO() for _ in range(width)]
    writers = [pa.ipc.new_stream(block, schema) for block in blocks]
    for batch in batches:
        for writer, cells in zip(writers, batch, strict=True):
            writer.write_batch(pa.record_batch([cells], schema=schema))
    for writer in writers:
        writer.close()
    return [pa.ipc.open_stream(block.getvalue()).read_all()["cells"] for block in blocks]
