"""A table's cells as text, without the rows that are not data."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from boostlab.tables.cells import Cells
from boostlab.tables.layout import Layout
from boostlab.tables.spellings import MISSING_VALUE, PADDING, SUMMARY, is_value

_LONGEST_FOOTER = 200


@dataclass
class Grid:
    """It is given a row for every line of the file. An empty cell is null or all spaces."""

    layout: Layout
    columns: list[Cells]
    misfits: dict[int, list[str]] = field(default_factory=dict)  # by line: rows with too few or too many fields
    stored: dict[int, Cells] = field(default_factory=dict)  # by column: cells that a workbook stores as numbers
    usual_decimal: str | None = None  # the mark that files of this kind use when their cells do not tell

    def __post_init__(self) -> None:
        options = self.layout.options
        self.lines = np.arange(1, len(self.columns[0]) + 1, dtype=np.int32)
        self._keep((self.lines >= self.layout.start) & ~self._empty_rows() & ~np.isin(self.lines, options.skip_lines))
        data = ~self._comments()
        last = np.flatnonzero(data)[::-1]
        data[last[: self._footer_length(last) if options.footer is None else options.footer]] = False
        self.layout.note_skipped(self.lines[~data].tolist(), "as comments or a footer")
        self._keep(data)
        self._check_widths()
        if options.footer is None:
            self._check_summary()

    def place(self, index: int) -> str:
        return f"{self.layout.word} {self.lines[index]}"

    def follows_gap(self, index: int) -> bool:
        return self.lines[index] - self.lines[index - 1] > self.layout.spacing

    def _row(self, index: int) -> list[str]:
        return [(column[index].as_py() or "").strip(PADDING) for column in self.columns]

    def _keep(self, rows: np.ndarray) -> None:
        self.lines, start = self.lines[rows], int(rows.argmax())
        if not len(self.lines):
            raise ValueError("The table has no rows of data.")
        run = slice(start, start + len(self.lines))  # a slice costs no copy
        for position, column in enumerate(self.columns):  # one at a time, to spare memory
            self.columns[position] = column[run] if rows[run].all() else column.filter(rows)
        self.stored = {position: mask.filter(rows) for position, mask in self.stored.items()}

    def _empty_rows(self) -> np.ndarray:
        empty = np.ones(len(self.lines), bool)
        empty[[line - 1 for line in self.misfits]] = False
        for column in self.columns:
            if empty.any():
                cells = column if empty.all() else column.filter(empty)
                empty[empty.copy()] = pc.utf8_is_space(cells).fill_null(True).to_numpy()
        return empty

    def _comments(self) -> np.ndarray:
        comments = pc.starts_with(self.columns[0], "#").fill_null(False).to_numpy().copy()
        for index in np.flatnonzero(comments).tolist():  # "#4 sieve,1.5" and "#N/A,2" are data
            mark, *rest = cells = self._row(index)
            measured = any(map(is_value, self.layout.measured(cells))) or MISSING_VALUE.intersection(filter(None, rest))
            prose = not measured or (mark == "#" and 0 in self.layout.numeric)
            is_data = mark in MISSING_VALUE or not self.layout.numeric or not prose
            comments[index] = self.lines[index] in self.misfits or not is_data
        return comments

    def _footer_length(self, last: np.ndarray) -> int:
        """Count the last rows that hold no measurement and stand apart from the table."""
        length = 0
        for count, index in enumerate(last[:-1][:_LONGEST_FOOTER].tolist(), 1):
            cells, misfit = self._row(index), self.misfits.get(self.lines[index])
            words, measured = list(filter(None, misfit or cells)), self.layout.measured(cells)
            # "Saved on 2024-05-01 by hand", split at its spaces, has a value but is prose.
            apart = self.follows_gap(index) or 2 * sum(map(is_value, words)) < len(words)
            prose = misfit and apart and not is_value(words[0]) and 2 * len(self.layout.words(measured)) > len(measured)
            if not self.layout.numeric or (any(map(is_value, measured)) and not prose):
                break
            lone = len(cells) > 1 and words == cells[:1] and 0 in self.layout.numeric
            if MISSING_VALUE.isdisjoint(words) and (misfit or lone or (self.follows_gap(index) and len(words) <= 2)):
                length = count
        return length

    def _check_widths(self) -> None:
        width = len(self.columns)
        for line in self.lines[np.isin(self.lines, list(self.misfits))]:
            cells = self.misfits[line]
            if len(cells) > width or not self.layout.options.pad:
                pad = "pad=True to read its last fields as missing, or " if len(cells) < width else ""
                raise ValueError(
                    f"Line {line} has {len(cells)} fields where the table has {width}: {cells[:12]}. "
                    f"Correct it, or pass {pad}skip_lines=[{line}] to leave it out."
                )

    def _check_summary(self) -> None:
        """A row of totals would pass for one more measurement."""
        for index in range(max(len(self.lines) - 4, 1), len(self.lines)):
            cells = self._row(index)
            label = next(filter(None, cells), "")
            column = self.columns[cells.index(label)]
            if SUMMARY.fullmatch(label) and pc.index(column, column[index]).as_py() == index:
                raise ValueError(
                    f"{self.place(index).capitalize()} starts with {label!r}, so it looks like a summary of the "
                    f"rows above. Pass footer={len(self.lines) - index} to leave it out, or footer=0 to keep it."
                )
