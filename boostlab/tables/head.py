"""A table's first rows, and what each looks like beside the later ones, which are surely data."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple

from boostlab.tables.options import Options
from boostlab.tables.spellings import DESCRIPTION, MARKER, MISSING_VALUE, PADDING, RULE, UNIT, is_comment, is_value

HEAD_ROWS = 1000

_PROSE = frozenset({"the", "of", "by", "and", "with", "for", "is", "are", "was", "were", "this"})


class Row(NamedTuple):
    line: int
    cells: list[str]


def fits(cells: Sequence[str], width: int) -> bool:
    """Whether a row has `width` fields, not counting trailing separators."""
    return len(cells) >= width and not any(cells[width:])


def _weight(cells: Sequence[str]) -> float:
    """How much a row speaks for the table. Values count for less among words, as in prose."""
    return sum(map(is_value, cells)) ** 2 / max(sum(map(bool, cells)), 1)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The number of fields in the rows that hold most of the values, or failing that in most rows."""
    widths, row_weights = Counter(map(len, rows)), list(map(_weight, rows))
    weights = dict.fromkeys(widths, 0.0)
    for cells, weight in zip(rows, row_weights, strict=True):
        weights[len(cells)] += weight
    pairs = zip(pairwise(rows), pairwise(row_weights), strict=True)
    for width in {
        len(lower) for (upper, lower), (above, below) in pairs if len(upper) == len(lower) and not above and below >= 1
    }:
        weights[width] *= 4  # values under a row of names outweigh a longer list of settings
    return max(widths, key=lambda width: (weights[width], widths[width]), default=0)


class Head:
    """`lines` is the text that the rows were split from; a sheet has none. `spaced` says that spaces split it."""

    def __init__(
        self, rows: Iterable[Sequence[str]], options: Options, lines: Sequence[str] = (), spaced: bool = False
    ) -> None:
        self.options, self._lines, self.spaced = options, lines, spaced
        self.word = "line" if lines else "row"
        self._missing = MISSING_VALUE | options.missing
        numbered = (Row(line, [cell.strip(PADDING) for cell in cells]) for line, cells in enumerate(rows, 1))
        kept = (row for row in numbered if row.line not in options.skip_lines)
        self.rows = [row for row in kept if not all(RULE.fullmatch(cell) for cell in row.cells if cell)]
        if all(is_comment(row.cells[0]) for row in self.rows):
            raise ValueError("The table has no rows of data, only comments." if self.rows else "The file is empty.")
        self._find_body()
        columns = list(zip(*(row.cells[: self.width] for row in self.body), strict=True))
        self.used = [j for j, column in enumerate(columns) if 2 * sum(map(bool, column)) >= len(column)]
        counts = [(sum(map(is_value, column)), len(self.words(column))) for column in columns]
        self.numeric = [j for j, (values, words) in enumerate(counts) if values >= max(words, 1)]
        self.preamble = self._preamble() if options.header in ("auto", False) else []
        self.rows = self.rows[len(self.preamble) :]

    def _preamble(self) -> list[Row]:
        """Settings that a line such as "[Data]" closes. They may have as many fields as the table."""
        above = list(takewhile(lambda row: row.line < self.body[0].line and not self.is_data(row), self.rows))
        markers = [count for count, row in enumerate(above, 1) if MARKER.fullmatch(" ".join(row.cells).strip())]
        preamble = above[: max(markers, default=0)]
        return preamble if any(is_value(cell) for row in preamble for cell in row.cells) else []

    def _find_body(self) -> None:
        table = [row for row in self.rows if type(self.options.header) is not int or row.line > self.options.header]
        table = [row for row in table if not is_comment(row.cells[0])] or table or self.rows
        self.width = usual_width([row.cells for row in table])
        table = [row for row in table if fits(row.cells, self.width)]
        table = [row for row in table if any(row.cells[1:])] or table
        self.spacing = min((lower.line - upper.line for upper, lower in pairwise(table)), default=1)
        totals = list(accumulate(_weight(row.cells) + 0.1 for row in table))
        self.body = table[bisect(totals, totals[-1] / 2) :]  # the later half by weight, so past any long preamble

    def text(self, row: Row) -> str:
        return self._lines[row.line - 1] if self._lines else ""

    def measured(self, cells: Sequence[str]) -> list[str]:
        """A row's cells in the columns of numbers or dates."""
        return [cells[j] for j in self.numeric if j < len(cells)]

    def words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if cell not in self._missing and not is_value(cell)]

    def is_full(self, row: Row) -> bool:
        filled = sum(map(bool, row.cells)) + (not row.cells[0] and 0 in self.used)  # pandas leaves its index unnamed
        return 2 * filled > len(self.used)

    def is_whole(self, row: Row) -> bool:
        return self.is_full(row) and fits(row.cells, self.width)

    def has_only_values(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        return not is_comment(row.cells[0]) and any(map(is_value, cells)) and not self.words(cells)

    def is_data(self, row: Row) -> bool:
        return self.is_full(row) and self.has_only_values(row)

    def is_prose(self, row: Row) -> bool:
        """A sentence that is split at its spaces may have as many words as the table has columns."""
        return self.spaced and not _PROSE.isdisjoint(row.cells) and '"' not in self.text(row)

    def opens_data(self, row: Row) -> bool:
        is_remark = is_comment(row.cells[0]) or self.is_prose(row)
        return (self.is_whole(row) and not is_remark) or self.has_only_values(row)

    def is_names(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        return self.is_full(row) and (not cells or len(self.words(cells)) > sum(map(is_value, cells)))

    def is_units(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        units = [cell for cell in self.words(cells) if UNIT.fullmatch(cell)]
        numbers = [cell for cell in cells if is_value(cell) and (cell != "1" or len(units) < 2)]
        rivals = self.words(cells if len(units) > 1 else row.cells)  # in "Oslo,T" the T is a stray word
        return not numbers and 2 * len(units) >= len(rivals) + (len(units) < 2)

    def is_subheading(self, row: Row) -> bool:
        """Whether a row describes the columns: by their units, formats or statistics, or with dashes for none."""
        measured = self.measured(row.cells)
        if len(row.cells) < 2 or not any(measured) or any(map(is_value, row.cells)):
            return self.is_units(row)
        others = [cell for j, cell in enumerate(row.cells) if j not in self.numeric or not UNIT.fullmatch(cell)]
        described = all(map(DESCRIPTION.fullmatch, filter(None, others)))
        if not self.words(measured):  # with only dashes for its measurements, a row that has a label is data
            return (described and not self.words(row.cells)) or self.is_units(row)
        unlabelled = not row.cells[0] and 0 in self.used
        return described or unlabelled or self.is_units(row)
