"""Find the names and the start of the data among a table's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from boostlab.tables.options import Options
from boostlab.tables.spellings import MISSING_VALUE, PADDING, RULE, UNIT, is_comment, is_value

HEAD_ROWS = 1000


class Row(NamedTuple):
    line: int
    cells: list[str]


def unique_names(names: Iterable[str]) -> list[str]:
    """Tidy the names, call blank ones column_1 and so on, and number repeats as x, x_2."""
    tidy = [unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(PADDING).strip())) for name in names]
    taken, unique = {"", *tidy}, dict[str, None]()
    for position, name in enumerate(tidy, 1):
        if not name or name in unique:
            stem = name or f"column_{position}"
            copies = (f"{stem}_{copy}" if copy > 1 else stem for copy in count(1))
            name = next(copy for copy in copies if copy not in taken and copy not in unique)
        unique[name] = None
    return list(unique)


def fits(cells: Sequence[str], width: int) -> bool:
    """Whether a row has `width` fields, not counting trailing separators."""
    return len(cells) >= width and not any(cells[width:])


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The number of fields in the rows that hold most of the values, or failing that in most rows."""
    values = Counter(len(cells) for cells in rows for cell in cells if is_value(cell))
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (values[width], widths[width]), default=0)


class Layout:
    """The first rows are judged against the later ones among them, the body, which are surely data."""

    def __init__(self, head: Iterable[Sequence[str]], options: Options, word: str) -> None:
        self.options, self.word = options, word  # "line" in text, "row" in a sheet
        self.missing = MISSING_VALUE | options.missing
        self.notes: list[str] = []
        rows = (Row(line, [cell.strip(PADDING) for cell in cells]) for line, cells in enumerate(head, 1))
        rows = (row for row in rows if row.line not in options.skip_lines)
        self.rows = [row for row in rows if not all(RULE.fullmatch(cell) for cell in row.cells if cell)]
        if all(is_comment(row.cells[0]) for row in self.rows):
            raise ValueError("The table has no rows of data, only comments." if self.rows else "The file is empty.")
        self._measure_body()
        header = self._header()
        top = header or next(filter(self._opens_data, self.rows), self.rows[0])
        self.note_skipped([row.line for row in self.rows if row.line < top.line], "above the table")
        below = [row for row in self.rows if row.line >= top.line + bool(header)]
        if header and below and self._is_units(below[0]):
            self.note_skipped([below.pop(0).line], "as units")
        if not below:
            raise ValueError("The table has no rows of data.")
        self.names = self._names(header, below)
        self.width, self.start = len(self.names), below[0].line

    def note_skipped(self, lines: Sequence[int], why: str) -> None:
        if lines:
            listed = ", ".join(map(str, lines)) if len(lines) <= 5 else f"{lines[0]}, {lines[1]}, ..., {lines[-1]}"
            self.notes.append(f"Left out {self.word}{'s' * (len(lines) > 1)} {listed} {why}.")

    def _measure_body(self) -> None:
        table = [row for row in self.rows if type(self.options.header) is not int or row.line > self.options.header]
        table = [row for row in table if not is_comment(row.cells[0])] or table or self.rows
        self.width = usual_width([row.cells for row in table])
        table = [row for row in table if fits(row.cells, self.width)]
        table = [row for row in table if any(row.cells[1:])] or table
        self.spacing = min((lower.line - upper.line for upper, lower in pairwise(table)), default=1)
        self.body = table[len(table) // 2 :]
        columns = list(zip(*(row.cells[: self.width] for row in self.body), strict=True))
        self.used = [j for j, column in enumerate(columns) if 2 * sum(map(bool, column)) >= len(column)]
        counts = [(sum(map(is_value, column)), len(self.words(column))) for column in columns]
        self.numeric = [j for j, (values, words) in enumerate(counts) if values >= max(words, 1)]

    def measured(self, cells: Sequence[str]) -> list[str]:
        """A row's cells in the columns of numbers or dates."""
        return [cells[j] for j in self.numeric if j < len(cells)]

    def words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if cell not in self.missing and not is_value(cell)]

    def _is_full(self, row: Row) -> bool:
        filled = sum(map(bool, row.cells)) + (not row.cells[0] and 0 in self.used)  # pandas leaves its index unnamed
        return 2 * filled > len(self.used)

    def _has_only_values(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        return not is_comment(row.cells[0]) and any(map(is_value, cells)) and not self.words(cells)

    def _opens_data(self, row: Row) -> bool:
        whole = self._is_full(row) and fits(row.cells, self.width) and not is_comment(row.cells[0])
        return whole or self._has_only_values(row)

    def _is_names(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        return self._is_full(row) and (not cells or len(self.words(cells)) > sum(map(is_value, cells)))

    def _is_units(self, row: Row) -> bool:
        cells = self.measured(row.cells)
        units = [cell for cell in self.words(cells) if UNIT.fullmatch(cell)]
        numbers = [cell for cell in cells if is_value(cell) and (cell != "1" or len(units) < 2)]
        rivals = self.words(cells if len(units) > 1 else row.cells)  # in "Oslo,T" the T is a stray word
        return not numbers and 2 * len(units) >= len(rivals) + (len(units) < 2)

    def _header(self) -> Row | None:
        if not self.options.header:
            return None
        if self.options.header != "auto":
            for row in self.rows:
                if row.line == self.options.header:
                    return _uncommented(row, self.width)
            raise ValueError(f"header={self.options.header} is an empty {self.word}, or is too far down the file.")
        if not self.numeric:
            return next(filter(self._opens_data, self.rows), None)
        data = next((row for row in self.rows if self._is_full(row) and self._has_only_values(row)), self.body[0])
        above = [row for row in self.rows if row.line < data.line]
        plain = [row for row in above if not is_comment(row.cells[0]) and self._is_names(row)]
        if exact := [row for row in plain if fits(row.cells, self.width)]:
            return self._fullest(self._last_block(exact))
        if numbered := self._numbered_header([*above, data]):
            return numbered
        comments = [_uncommented(row, self.width) for row in above if is_comment(row.cells[0])]
        comments = [row for row in comments if len(row.cells) == self.width and self._is_names(row)]
        # A row of several words just above the data is names that do not match, rather than a title.
        touching = [row for row in above[-1:] if data.line - row.line <= self.spacing and not is_comment(row.cells[0])]
        plain += [row for row in touching if len(row.cells) != self.width and len(self.words(row.cells)) > 1]
        return self._fullest(self._last_block(comments)[::-1] or self._last_block(plain))

    def _last_block(self, rows: list[Row]) -> list[Row]:
        block: list[Row] = []
        for row in rows:
            if not block or row.line - block[-1].line > self.spacing or block[-1].cells[0].endswith(":"):
                block = [row]
            elif not self._is_units(row):
                block.append(row)
        return block

    def _fullest(self, rows: list[Row]) -> Row | None:
        """The row with the most names: group titles have fewer."""
        return max(rows, key=lambda row: len(set(row.cells) - {""} | {row.cells[0]}), default=None)

    def _numbered_header(self, rows: list[Row]) -> Row | None:
        """Tell names such as "depth,2019,2020" from a first row of data."""
        row = next((row for row in rows if self._is_full(row) and self._opens_data(row)), None)
        if row is None or not fits(row.cells, self.width):
            return None
        cells, body = self.measured(row.cells), [self.measured(other.cells) for other in self.body]
        if _rising(cells) and self.words(cells[:1]):
            return row
        # Chance alone often puts a few numbers in order, so more of them are asked for where no column is text.
        ordered = len(cells) >= (6 if len(cells) == len(self.used) else 3) and not any(map(_rising, body))
        if self.words(cells) or (_rising(cells) and (ordered or _unlike(cells, body))):
            raise ValueError(
                f"{self.word.capitalize()} {row.line} could be names or data: {row.cells[:12]}. "
                f"Pass header={row.line} if it holds the names, or header=False if it is data."
            )
        return None

    def _names(self, header: Row | None, below: list[Row]) -> list[str]:
        given = self.options.names
        found = _with_units_joined(header.cells, self.width) if header else [""] * self.width
        names = found if given is None else list(given)
        unnamed = any(any(row.cells[len(names) :]) for row in self.body)
        if not unnamed and not any(names[self.width :]):
            return (names + [""] * self.width)[: self.width]
        ragged = any(len(row.cells) == len(names) and self._has_only_values(row) for row in below)
        if ragged or (self.options.pad and len(names) > self.width):
            return names
        source = f"{self.word.capitalize()} {header.line}" if header and given is None else "names="
        example = next((row for row in below if fits(row.cells, self.width)), below[0])
        pad = ", pad=True if the last fields are missing" if len(names) > self.width else ""
        raise ValueError(
            f"{source} has {len(names)} names, {names[:12]}, but {self.word} {example.line} has {self.width} fields, "
            f"{example.cells[:12]}. Pass names=[...] with {self.width} names{pad}, or header=False if there are none."
        )


def _uncommented(row: Row, width: int) -> Row:
    """A row without the comment mark that numpy.savetxt and others put before the names."""
    mark, *cells = row.cells
    if not is_comment(mark) or mark.startswith("# of "):
        return row
    if mark.strip("#%!/;"):
        cells.insert(0, mark.lstrip("#/").strip())
    elif len(row.cells) == width and not any(map(is_value, cells)):  # "#" names a column of row numbers
        return row
    return Row(row.line, _with_units_joined(cells, width) or [""])


def _with_units_joined(cells: list[str], width: int) -> list[str]:
    """Undo the split of "time (s)" at its space, where that left too many names."""
    return re.sub(r"\0(?=[(\[])", " ", "\0".join(cells)).split("\0") if len(cells) > width else cells


def _rising(cells: list[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)]
    return len(numbers) > 1 and all(left < right for left, right in pairwise(numbers))


def _unlike(cells: list[str], body: list[list[str]]) -> bool:
    """Whether whole numbers stand above fractions, or years above other things."""
    pairs = [(cell, column) for cell, *column in zip(cells, *body, strict=True) if cell]
    tests = (re.compile(pattern).fullmatch for pattern in (r"\d+", r"(19|20)\d\d"))
    return any(all(alike(cell) and not all(map(alike, column)) for cell, column in pairs) for alike in tests)
