"""Split a text file into cells, with Arrow's CSV parser."""

import codecs
import re
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from pyarrow import csv

from boostlab.tables.advice import MOST_LISTED, Choice, OptionNeeded, leaving_out
from boostlab.tables.cells import in_parallel
from boostlab.tables.grid import Grid
from boostlab.tables.head import Head, fits
from boostlab.tables.layout import Layout
from boostlab.tables.options import Options
from boostlab.tables.separators import WHITESPACE, find_separator, first_lines
from boostlab.tables.spellings import PADDING

_BLOCK_BYTES = 1 << 20
_BREAK = "\x1e"  # stands for a line break inside a cell, so that each row is one line


def read_delimited(data: bytes, options: Options) -> Grid:
    """The cells of a CSV, TSV or whitespace-separated file."""
    data, encoding = _as_utf8(data, options.encoding)
    if declared := re.match(rb'"?sep=([ -!#-~\t])"?[,;\t ]*(?=[\r\n])', data, re.IGNORECASE):  # Excel's hint
        data = data[declared.end() :]
    data = data.rstrip(b"\0\x1a")  # padding, and the end mark of DOS
    _check_is_table(data[:4096].decode(errors="ignore"))
    earlier = options.like.options if options.like else Options()
    sep = options.sep or (declared[1].decode() if declared else find_separator(first_lines(data), earlier.sep))
    data = _one_line_per_row(data, sep, options.skip_lines)
    head = first_lines(data)
    layout = Layout(Head(_ragged_rows("".join(head).encode(), sep), options, head, spaced=sep == WHITESPACE))
    if encoding == "cp1252" and not options.encoding:
        layout.notes.append("Read the text as Western European. The reading option encoding= names another.")
    misfits: dict[int, list[str]] = {}
    tables, lines = [], 0
    for table, others in in_parallel(lambda block: _split(block, sep, layout.width), _blocks(data)):
        misfits |= {lines + line: cells for line, cells in others.items()}
        tables.append(table)
        lines += len(table)
    columns = pa.concat_tables(tables).columns
    if _BREAK.encode() in data:
        columns = [pc.replace_substring(column, _BREAK, "\n") for column in columns]
    may_group_with_points = sep == ";" or (sep != "," and earlier.decimal_mark == ",")
    return Grid(layout, columns, misfits, usual_decimal=None if may_group_with_points else ".")


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    # Tables are not prose, so the library's scoring of prose is turned off: the first candidate that decodes wins.
    candidates = [encoding.lower().removesuffix("-sig")] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    text = from_bytes(
        data, cp_isolation=candidates, steps=1, chunk_size=1, threshold=np.inf, preemptive_behaviour=False
    ).best()
    if text is None:
        raise OptionNeeded(
            f"The file is not {encoding or 'UTF-8, UTF-16 or Western European'} text, an xlsx workbook or Parquet.",
            Choice({"encoding": "utf-8"}, "if it is UTF-8")
            if encoding
            else Choice({"encoding": "cp1251"}, "if it is Cyrillic"),
            Choice({"encoding": "shift_jis"}, "if it is Japanese, and so on"),
        )
    return (data if text.encoding == "utf_8" else str(text).encode()).removeprefix(codecs.BOM_UTF8), text.encoding


def _check_is_table(start: str) -> None:
    if not start.strip(PADDING):
        raise ValueError("The file is empty.")
    if len(re.findall(r"[\0-\x08\x0e-\x19]", start)) > max(len(start) / 25, 2):
        raise OptionNeeded(
            "The file is binary, not text, an xlsx workbook or Parquet. Save it as one of these.",
            Choice({"encoding": "utf-16-be" if start[0] == "\0" else "utf-16-le"}, "if it is UTF-16 text"),
        )
    if re.match(r"\s*(<[?!a-zA-Z]+[ >]|\[?\s*\{|\[\s*\[)", start) and not start.startswith("<NA>"):
        raise ValueError("The file looks like HTML, XML or JSON, not a table. Save it as CSV, xlsx or Parquet.")


def _blocks(data: bytes) -> list[memoryview]:
    cuts = {data.find(b"\n", start) + 1 for start in range(_BLOCK_BYTES, len(data), _BLOCK_BYTES)}
    return [memoryview(data)[start:end] for start, end in pairwise(sorted({0, *cuts, len(data)}))]


def _has_awkward_quote(block: memoryview) -> bool:
    """Whether a quote opens after a space, or is still open at the end of a line."""
    codes = np.frombuffer(block, np.uint8)
    places = np.flatnonzero(codes <= ord('"'))  # one pass finds the quotes and the line ends, among others
    marks = codes[places]
    is_quote = marks == ord('"')
    inside = np.logical_xor.accumulate(is_quote)
    left_open = inside[(marks == ord("\n")) | (marks == ord("\r"))].any() or inside[-1:].any()
    return bool(left_open or (codes[places[is_quote & inside] - 1] == ord(" ")).any())


def _one_line_per_row(data: bytes, sep: str, skip_lines: Sequence[int]) -> bytes:
    """Respell the quotes that Arrow would misread. Empty lines follow a row that had several, to keep the count."""
    if b'"' not in data or not any(in_parallel(_has_awkward_quote, _blocks(data))):
        return data
    text = re.sub(r"\r\n?", "\n", data.decode())
    edge = r" \t\n" if sep == WHITESPACE else re.escape(sep) + r"\n"
    closed = rf'"(?:[^"\n]|"")*+"|"(?:[^"]|"")*+"(?= *(?![^{edge}]))'

    unclosed: list[int] = []

    def respelled(found: re.Match[str]) -> str:
        if found["open"] and len(unclosed) < len(skip_lines) + MOST_LISTED:
            unclosed.append(text.count("\n", 0, found.start()) + 1)
        return found["cell"].replace("\n", _BREAK) if found["cell"] else found[0].replace('"', "'")

    pattern = rf'^#(?:[^"\n]*"[^"\n]*")*+[^"\n]*".*|(?<![^{edge}]) *(?:(?P<cell>{closed})|(?P<open>"))'
    text = re.sub(pattern, respelled, text, flags=re.MULTILINE)
    if lines := sorted(set(unclosed).difference(skip_lines)):
        raise OptionNeeded(f'Line {lines[0]} opens a quote (") that is never closed.', leaving_out(lines))
    return re.sub(f"{_BREAK}.*", lambda rest: rest[0] + "\n" * rest[0].count(_BREAK), text).encode()


def _parse(text: bytes | memoryview, sep: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows that have `width` fields, and by line the cells of the others."""
    if sep == WHITESPACE:  # Arrow takes one character for a separator
        fields = re.compile(rb'"(?:[^"]|"")*+"\S*|\S+').findall
        lines = bytes(text).splitlines()
        text = b"".join(b" ".join(fields(line) if b'"' in line else line.split()) + b"\n" for line in lines)
    types = {str(position): pa.string() for position in range(width)}
    others: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(delimiter=sep, ignore_empty_lines=False, invalid_row_handler=set_aside),
        csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False),
    )
    cells = {}
    for count, group in groupby(sorted(others, key=lambda row: row.actual_columns), lambda row: row.actual_columns):
        texts = {row.number: row.text + "\n" for row in group}
        columns = _parse("".join(texts.values()).encode(), sep, count)[0].to_pydict().values()
        for line, row in zip(texts, zip(*columns, strict=True), strict=True):
            cells[line] = [(cell or "").replace(_BREAK, "\n").strip(PADDING) for cell in row]
    return table, cells


def _ragged_rows(text: bytes, sep: str) -> list[list[str]]:
    table, others = _parse(text, sep, 1)
    single = iter(table[0].fill_null("").to_pylist())
    return [others.get(line) or [next(single)] for line in range(1, len(table) + len(others) + 1)]


def _split(block: memoryview, sep: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """A row for each line, padded or cut to `width`, and by line the cells of those that do not fit."""
    table, others = _parse(block, sep, width)
    if others:
        padded = zip(*((cells + [""] * width)[:width] for cells in others.values()), strict=True)
        columns = [pa.array([cell or None for cell in column], pa.string()) for column in padded]
        rest = np.setdiff1d(np.arange(1, len(table) + len(others) + 1), list(others), assume_unique=True)
        table = pa.concat_tables([table, pa.table(columns, table.column_names)])
        table = table.take(np.argsort(np.append(rest, list(others))))
    return table, {line: cells for line, cells in others.items() if any(cells) and not fits(cells, width)}
