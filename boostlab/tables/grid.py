"""A table's cells as text, without the rows that are not data."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow.compute as pc

from boostlab.tables.advice import MOST_LISTED, Choice, OptionNeeded, leaving_out
from boostlab.tables.cells import Cells
from boostlab.tables.dates import EPOCH_1900
from boostlab.tables.layout import Layout, unique_names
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
    epoch: datetime = EPOCH_1900

    def __post_init__(self) -> None:
        options = self.layout.options
        self.lines = np.arange(1, len(self.columns[0]) + 1, dtype=np.int32)
        self._keep((self.lines >= self.layout.start) & ~self._empty_rows() & ~np.isin(self.lines, options.skip_lines))
        data = ~self._comments() & ~self._repeated_names()
        last = np.flatnonzero(data)[::-1]
        footer = self._footer_length(last) if options.footer is None else options.footer
        data[last[:footer]] = False
        self.layout.note_skipped(self.lines[~data].tolist(), "as comments, repeated names or a footer")
        self._keep(data)
        self._check_widths()
        if options.footer is None:
            self._check_summary(footer)

    def place(self, index: int, position: int) -> str:
        line = self.lines[index]
        return f"row {line} (cell {_letters(position)}{line})" if self.stored else f"line {line}"

    def may_hold_names(self, index: int) -> bool:
        head = self.layout.head
        opens = not self.layout.header or self._follows_gap(index)
        rows = [row for row in head.rows[:-1] if row.line == self.lines[index] and head.is_names(row)]
        if index == 0 and self.layout.header:  # right under the names, one word is just a stray
            return any(len(set(head.words(head.measured(row.cells)))) > 1 or len(row.cells) == 1 for row in rows)
        return opens and bool(rows)

    def _follows_gap(self, index: int) -> bool:
        return self.lines[index] - self.lines[index - 1] > self.layout.head.spacing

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
        head = self.layout.head
        comments = pc.starts_with(self.columns[0], "#").fill_null(False).to_numpy().copy()
        for index in np.flatnonzero(comments).tolist():  # "#4 sieve,1.5" and "#N/A,2" are data
            mark, *rest = cells = self._row(index)
            measured = any(map(is_value, head.measured(cells))) or MISSING_VALUE.intersection(filter(None, rest))
            prose = not measured or (mark == "#" and 0 in head.numeric)
            is_data = mark in MISSING_VALUE or not head.numeric or not prose
            comments[index] = self.lines[index] in self.misfits or not is_data
        return comments

    def _repeated_names(self) -> np.ndarray:
        """Files that were joined, or that a logger went on with, have their names and units again."""
        head, repeated = self.layout.head, np.zeros(len(self.lines), bool)
        for row in self.layout.headings:
            if not head.words(head.measured(row.cells)):  # names such as 0, 1 may also be a row of data
                continue
            same = np.ones(len(self.lines), bool)
            for cell, column in zip(row.cells, self.columns, strict=False):
                if same.any():
                    same &= (pc.equal(column, cell).fill_null(False) if cell else column.is_null()).to_numpy()
            repeated |= same
        return repeated

    def _footer_length(self, last: np.ndarray) -> int:
        """Count the last rows that hold no measurement and stand apart from the table."""
        head, length = self.layout.head, 0
        for count, index in enumerate(last[:-1][:_LONGEST_FOOTER].tolist(), 1):
            cells, misfit = self._row(index), self.misfits.get(self.lines[index])
            words, measured = list(filter(None, misfit or cells)), head.measured(cells)
            # "Saved on 2024-05-01 by hand", split at its spaces, has a value but is prose.
            apart = self._follows_gap(index) or 2 * sum(map(is_value, words)) < len(words)
            prose = misfit and apart and not is_value(words[0]) and 2 * len(head.words(measured)) > len(measured)
            if not head.numeric or (any(map(is_value, measured)) and not prose):
                break
            lone = len(cells) > 1 and words == cells[:1] and 0 in head.numeric
            legend = self._follows_gap(index) and (len(words) <= 2 or len(head.words(measured)) >= 2)
            if MISSING_VALUE.isdisjoint(words) and (misfit or lone or legend):
                length = count
        return length

    def _check_widths(self) -> None:
        width, pad = len(self.columns), self.layout.options.pad
        lines = self.lines[np.isin(self.lines, list(self.misfits))].tolist()
        lines = [line for line in lines if len(self.misfits[line]) > width or not pad]
        if not lines:
            return
        widest = max(len(self.misfits[line]) for line in lines)
        if widest < width:
            padded = Choice({"pad": True}, "to read the last fields of short rows as missing")
        else:
            names = unique_names(self.layout.names + [""] * (widest - width))
            padded = Choice({"names": names, "pad": True}, "to make room for the longest rows")
        cells = self.misfits[lines[0]]
        raise OptionNeeded(
            f"Line {lines[0]} has {len(cells)} fields where the table has {width}: {cells[:12]}.",
            padded,
            *([leaving_out(lines)] if len(lines) <= MOST_LISTED and len(lines) < len(self.lines) else []),
        )

    def _check_summary(self, footer: int) -> None:
        """A row of totals would pass for one more measurement."""
        for index in range(max(len(self.lines) - 4, 1), len(self.lines)):
            cells = self._row(index)
            label = next(filter(None, cells), "")
            column = self.columns[cells.index(label)]
            if SUMMARY.fullmatch(label) and pc.index(column, column[index]).as_py() == index:
                raise OptionNeeded(
                    f"{self.layout.head.word.capitalize()} {self.lines[index]} starts with {label!r}, "
                    "so it looks like a summary of the rows above.",
                    Choice({"footer": footer + len(self.lines) - index}, "to leave it out"),
                    Choice({"footer": footer}, "to keep it"),
                )


def _letters(position: int) -> str:
    """A sheet's name for a column: A to Z, then AA."""
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)
