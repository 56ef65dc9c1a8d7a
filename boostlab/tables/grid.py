"""A table's cells as text, and the removal of the rows that are not data."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from boostlab.tables.cells import MISSING_VALUE, PADDING, Cells, is_value
from boostlab.tables.layout import Layout, Row
from boostlab.tables.options import Options

_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|std|stdev)\b[ :.]*", re.IGNORECASE)
_LONGEST_FOOTER = 200


@dataclass
class Grid:
    """The rows below the header. An empty cell is null or blank."""

    layout: Layout
    columns: list[Cells]
    lines: np.ndarray  # where each row is in the file
    misfits: dict[int, Row] = field(default_factory=dict)  # by line: rows with too few or too many fields
    stored: dict[int, Cells] = field(default_factory=dict)  # by column: cells that a workbook stores as numbers
    usual_decimal: str | None = None  # the mark that files of this kind use when their cells do not tell
    clean_sep: str | None = None  # set for UTF-8 text that any CSV parser splits in the same way

    def row(self, index: int) -> list[str]:
        return [(column[index].as_py() or "").strip(PADDING) for column in self.columns]

    def place(self, index: int) -> str:
        return f"{self.layout.word} {self.lines[index]}"

    def keep(self, rows: np.ndarray) -> None:
        self.lines = self.lines[rows]
        prefix = rows[: len(self.lines)].all()  # a slice costs no copy
        for position, column in enumerate(self.columns):  # one at a time, to spare memory
            self.columns[position] = column[: len(self.lines)] if prefix else column.filter(rows)
        self.stored = {position: mask.filter(rows) for position, mask in self.stored.items()}


def keep_data_rows(grid: Grid, options: Options) -> None:
    """Drop empty rows, comments and the footer, and refuse rows that do not fit."""
    grid.keep(~_empty_rows(grid) & ~np.isin(grid.lines, options.skip_lines))
    data = ~_comments(grid)
    rows = np.flatnonzero(data)
    footer = _footer_length(grid, rows) if options.footer is None else options.footer
    data[rows[max(len(rows) - footer, 0) :]] = False
    grid.layout.note_skipped(grid.lines[~data].tolist(), "as comments or a footer")
    grid.keep(data)
    if not len(grid.lines):
        raise ValueError("The table has no rows of data.")
    _check_widths(grid, options)
    if options.footer is None:
        check_summary(grid)


def _empty_rows(grid: Grid) -> np.ndarray:
    empty = ~np.isin(grid.lines, list(grid.misfits))
    for column in grid.columns:
        if empty.any():
            cells = pc.utf8_trim(column if empty.all() else column.filter(empty), PADDING)
            empty[empty.copy()] = pc.equal(cells, "").fill_null(True).to_numpy()
    return empty


def _has_value(grid: Grid, cells: list[str]) -> bool:
    return any(is_value(cells[position]) for position in grid.layout.numeric)


def _comments(grid: Grid) -> np.ndarray:
    comments = pc.starts_with(grid.columns[0], "#").fill_null(False).to_numpy().copy()
    for index in np.flatnonzero(comments).tolist():  # "#4 sieve,1.5" and "#N/A,2" are data
        cells = grid.row(index)
        prose = bool(grid.layout.numeric) and cells[0] not in MISSING_VALUE
        measured = _has_value(grid, cells) or MISSING_VALUE.intersection(filter(None, cells[1:]))
        prose = prose and (not measured or (cells[0] == "#" and 0 in grid.layout.numeric))
        comments[index] = prose or grid.lines[index] in grid.misfits
    return comments


def _footer_length(grid: Grid, rows: np.ndarray) -> int:
    """Count the last rows that hold no measurement and stand apart from the table."""
    length = 0
    for count in range(1, min(len(rows), _LONGEST_FOOTER)):
        index = rows[-count]
        cells, misfit = grid.row(index), grid.misfits.get(grid.lines[index])
        words = [cell for cell in (misfit.cells if misfit else cells) if cell]
        after_gap = grid.lines[index] - grid.lines[index - 1] > grid.layout.spacing
        prose = misfit and not is_value(words[0]) and (after_gap or 2 * sum(map(is_value, words)) < len(words))
        if not grid.layout.numeric or (_has_value(grid, cells) and not (prose and _is_sentence(grid, cells))):
            break
        lone = len(cells) > 1 and words == cells[:1] and 0 in grid.layout.numeric
        if not MISSING_VALUE.intersection(words) and (misfit or lone or (after_gap and len(words) <= 2)):
            length = count
    return length


def _is_sentence(grid: Grid, cells: list[str]) -> bool:
    """Whether words fill most numeric columns, as when "Saved on 2024-05-01 by hand" is split at its spaces."""
    words = [j for j in grid.layout.numeric if cells[j] not in MISSING_VALUE and not is_value(cells[j])]
    return 2 * len(words) > len(grid.layout.numeric)


def _check_widths(grid: Grid, options: Options) -> None:
    width = len(grid.columns)
    for line in grid.lines[np.isin(grid.lines, list(grid.misfits))]:
        cells = grid.misfits[line].cells
        if len(cells) > width or not options.pad:
            pad = "pad=True to read its last fields as missing, or " if len(cells) < width else ""
            raise ValueError(
                f"Line {line} has {len(cells)} fields where the table has {width}: {cells[:12]}. "
                f"Correct it, or pass {pad}skip_lines=[{line}] to leave it out."
            )


def check_summary(grid: Grid) -> None:
    """A row of totals would pass for one more measurement."""
    for index in range(max(len(grid.lines) - 4, 1), len(grid.lines)):
        cells = grid.row(index)
        position = next((j for j, cell in enumerate(cells) if cell), 0)
        label = grid.columns[position][index]
        if _SUMMARY.fullmatch(cells[position]) and pc.index(grid.columns[position], label).as_py() == index:
            raise ValueError(
                f"{grid.place(index).capitalize()} starts with {cells[position]!r}, so it looks like a summary of the "
                f"rows above. Pass footer={len(grid.lines) - index} to leave it out, or footer=0 to keep it."
            )
