"""Find the names and the start of the data among a table's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from boostlab.tables.cells import MISSING_VALUE, PADDING, is_value
from boostlab.tables.options import Options

HEAD_ROWS = 1000

_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|C|V|F|Ω|[Oo]hm|S|T|H|[lL]|eV|bar|rad|Gy|Sv|Bq|M|cal|pc|B)"
    r"|°[CF]?|deg(?:rees?)? ?[CF]?|(?:sec|second|min|minute|hr|hour|day|year|count|meter|metre|inch|lb)s?|h|d|yr|t"
    r"|pp[mbt]|psi|atm|[Tt]orr|mmHg|rpm|ft|in|mph|Å|a\.u\.|(?:wt|vol)? ?%|percent|‰|[$€£¥]|USD|EUR|units?)"
    r"(?:\^?-?[1-4]|⁻?[¹²³])?"
)
_UNIT = re.compile(rf"[(\[](?![\d.,]+[)\]]).*[)\]]|(?:1?/)?{_SYMBOL}(?:[/*·. ]{_SYMBOL})*")
_RULE = re.compile(r"[-=_:+|*]{3,}")
_COMMENT = re.compile(r"#|//|[%!;](?: |$)")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Layout:
    word: str  # "line" in text, "row" in a sheet
    width: int
    numeric: list[int]  # the columns whose first cells are mostly numbers or dates
    spacing: int  # lines from one row to the next
    names: list[str] = field(default_factory=list)
    start: int = 1  # the first line below the names and units
    notes: list[str] = field(default_factory=list)

    def note_skipped(self, lines: Sequence[int], why: str) -> None:
        if lines:
            listed = ", ".join(map(str, lines)) if len(lines) <= 5 else f"{lines[0]}, {lines[1]}, ..., {lines[-1]}"
            self.notes.append(f"Left out {self.word}{'s' * (len(lines) > 1)} {listed} {why}.")


def unique_names(names: Iterable[str]) -> list[str]:
    """Tidy the names, call blank ones column_1 and so on, and number repeats as x, x_2."""
    tidy = [unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(PADDING).strip())) for name in names]
    taken, seen, unique = set(tidy), set(), []
    for position, name in enumerate(tidy, 1):
        stem, copy = name or f"column_{position}", 1
        if not name or name in seen:
            name = stem
            while name in taken:
                copy += 1
                name = f"{stem}_{copy}"
        taken.add(name)
        seen.add(name)
        unique.append(name)
    return unique


def fits(cells: Sequence[str], width: int) -> bool:
    """Whether a row has `width` fields, not counting trailing separators."""
    return len(cells) >= width and not any(cells[width:])


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0] not in MISSING_VALUE and _COMMENT.match(cells[0]) is not None


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The number of fields in the rows that hold most of the values, or failing that in most rows."""
    values: Counter[int] = Counter()
    count: Counter[int] = Counter()
    for cells in rows:
        values[len(cells)] += sum(map(is_value, cells))
        count[len(cells)] += 1
    return max(count, key=lambda width: (values[width], count[width]), default=0)


def find_layout(head: Sequence[Row], options: Options, word: str) -> Layout:
    """Work out the columns, their names and the first line of data."""
    rows = [Row(line, [cell.strip(PADDING) for cell in cells]) for line, cells in head]
    rows = [row for row in rows if any(row.cells) and row.line not in options.skip_lines]
    rules = {row.line for row in rows if all(_RULE.fullmatch(cell) for cell in row.cells if cell)}
    rows = [row for row in rows if row.line not in rules]
    if not rows:
        raise ValueError("The file is empty.")
    if all(is_comment(row.cells) for row in rows):
        raise ValueError("The table has no rows of data, only comments.")
    following = {upper.line: lower.line for upper, lower in pairwise(head)}  # a quoted name may span lines
    layout = _Head(rows, options, word).resolve(following)
    while layout.start in rules:
        layout.start += 1
    return layout


class _Head:
    """The first rows, judged against the later ones among them, which are surely data."""

    def __init__(self, rows: list[Row], options: Options, word: str) -> None:
        self.rows, self.options, self.word = rows, options, word
        self.missing = MISSING_VALUE.union(options.missing)
        below = options.header if type(options.header) is int else 0
        table = [row for row in rows if row.line > below]
        table = [row for row in table if not is_comment(row.cells)] or table or rows
        self.width = usual_width(row.cells for row in table)
        table = [row for row in table if fits(row.cells, self.width)]
        table = [row for row in table if any(row.cells[1:])] or table
        self.body = table[len(table) // 2 :]
        columns = list(zip(*(row.cells[: self.width] for row in self.body), strict=True))
        self.used = [j for j, column in enumerate(columns) if 2 * sum(map(bool, column)) >= len(column)]
        self.numeric = [j for j, column in enumerate(columns) if self._mostly_values(column)]
        self.spacing = min((lower.line - upper.line for upper, lower in pairwise(table)), default=1)

    def resolve(self, following: dict[int, int]) -> Layout:
        header = self._header()
        layout = Layout(self.word, self.width, self.numeric, self.spacing)
        if header is None:
            top = layout.start = next((row for row in self.rows if self._opens_data(row)), self.rows[0]).line
        else:
            top, layout.start = (
                header.line,
                following.get(header.line, header.line + 1 + "".join(header.cells).count("\n")),
            )
        layout.note_skipped([row.line for row in self.rows if row.line < top], "above the table")
        below = [row for row in self.rows if row.line >= layout.start]
        if header and below and self._is_units(below[0]):
            layout.start = below[0].line + 1
            layout.note_skipped([below[0].line], "as units")
        layout.names = self._names(header, below)
        layout.width = len(layout.names)
        return layout

    def _words(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if cell not in self.missing and not is_value(cell)]

    def _mostly_values(self, cells: Sequence[str]) -> bool:
        return sum(map(is_value, cells)) >= max(len(self._words(cells)), 1)

    def _measured(self, row: Row) -> list[str]:
        return [row.cells[j] for j in self.numeric if j < len(row.cells)]

    def _is_full(self, row: Row) -> bool:
        filled = sum(map(bool, row.cells)) + (not row.cells[0] and 0 in self.used)  # pandas leaves its index unnamed
        return 2 * filled > len(self.used)

    def _is_data(self, row: Row) -> bool:
        cells = self._measured(row)
        return self._is_full(row) and not is_comment(row.cells) and any(map(is_value, cells)) and not self._words(cells)

    def _opens_data(self, row: Row) -> bool:
        values = [cell for cell in self._measured(row) if is_value(cell)]
        starts = self._is_full(row) and fits(row.cells, self.width)
        return not is_comment(row.cells) and (starts or (bool(values) and not self._words(self._measured(row))))

    def _is_names(self, row: Row) -> bool:
        cells = self._measured(row)
        return self._is_full(row) and (not cells or len(self._words(cells)) > sum(map(is_value, cells)))

    def _is_units(self, row: Row) -> bool:
        cells = self._measured(row)
        units = [cell for cell in self._words(cells) if _UNIT.fullmatch(cell)]
        numbers = [cell for cell in cells if is_value(cell) and (cell != "1" or len(units) < 2)]
        rivals = self._words(cells if len(units) > 1 else row.cells)  # in "Oslo,T" the T is a stray word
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
            return next((row for row in self.rows if self._opens_data(row)), None)
        data = next((row for row in self.rows if self._is_data(row)), self.body[0])
        above = [row for row in self.rows if row.line < data.line]
        plain = [row for row in above if not is_comment(row.cells) and self._is_names(row)]
        comments = [_uncommented(row, self.width) for row in above if is_comment(row.cells)]
        comments = [row for row in comments if len(row.cells) == self.width and self._is_names(row)]
        exact = [row for row in plain if fits(row.cells, self.width)]
        numbered = self._numbered_header([*above, data], bool(exact))
        # A row of several words just above the data is names that do not match, rather than a title.
        touching = [row for row in above[-1:] if data.line - row.line <= self.spacing and not is_comment(row.cells)]
        plain += [row for row in touching if len(row.cells) != self.width and len(self._words(row.cells)) > 1]
        return numbered or self._best(exact) or self._best(comments) or self._best(plain)

    def _best(self, rows: list[Row]) -> Row | None:
        """Of the last block of rows that could be names, the one with the most: group titles have fewer."""
        block: list[Row] = []
        for row in rows:
            if not block or row.line - block[-1].line > self.spacing or block[-1].cells[0].endswith(":"):
                block = [row]
            elif not self._is_units(row):
                block.append(row)
        if block and is_comment(next(row.cells for row in self.rows if row.line == block[0].line)):
            block.reverse()
        return max(block, key=lambda row: len(set(row.cells) - {""} | {row.cells[0]}), default=None)

    def _numbered_header(self, rows: list[Row], has_names: bool) -> Row | None:
        """Tell names such as "depth,2019,2020" from a first row of data."""
        row = next((row for row in rows if self._is_full(row) and self._opens_data(row)), None)
        if has_names or row is None or not fits(row.cells, self.width):
            return None
        cells = self._measured(row)
        # Chance alone often puts a few numbers in order, so more of them are asked for where no column is text.
        many = len(cells) >= (6 if len(cells) == len(self.used) else 3)
        ordered = many and not any(_rising(self._measured(other)) for other in self.body)
        if self._words(cells):
            if _rising(cells) and self._words(cells[:1]):
                return row
        elif not (_rising(cells) and (ordered or self._unlike_data(cells))):
            return None
        raise ValueError(
            f"{self.word.capitalize()} {row.line} could be names or data: {row.cells[:12]}. "
            f"Pass header={row.line} if it holds the names, or header=False if it is data."
        )

    def _unlike_data(self, cells: list[str]) -> bool:
        """Whether whole numbers stand above fractions, or years above other things."""
        for pattern in (r"\d+", r"(19|20)\d\d"):
            columns = zip(*(self._measured(row) for row in self.body), strict=True)
            pairs = [(cell, column) for cell, column in zip(cells, columns, strict=True) if cell]
            alike = re.compile(pattern).fullmatch
            if all(alike(cell) and not all(map(alike, column)) for cell, column in pairs):
                return True
        return False

    def _names(self, header: Row | None, below: list[Row]) -> list[str]:
        given = self.options.names
        names = list(given) if given is not None else header.cells if header else [""] * self.width
        if given is None and len(names) > self.width:
            names = _with_units_joined(names)
        if len(names) != self.width and not any(names[self.width :]):
            filled = any(any(row.cells[len(names) :]) for row in self.body)
            if not filled or len(names) > self.width:
                return (names + [""] * self.width)[: self.width]
        ragged = any(len(row.cells) == len(names) and self._is_data(row) for row in below)
        if len(names) == self.width or ragged or not below or (self.options.pad and len(names) > self.width):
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
    cells = list(row.cells)
    if not is_comment(cells) or cells[0].startswith("# of "):
        return row
    if cells[0].strip("#%!/;"):
        cells[0] = cells[0].lstrip("#/").strip()
    elif len(cells) != width or any(map(is_value, cells)):  # else "#" names a column of row numbers
        cells = cells[1:]
    if len(cells) > width:
        cells = _with_units_joined(cells)
    return Row(row.line, cells or [""])


def _with_units_joined(cells: list[str]) -> list[str]:
    """Undo the split of "time (s)" at its space."""
    names = cells[:1]
    for cell in cells[1:]:
        if cell.startswith(("(", "[")):
            names[-1] += f" {cell}"
        else:
            names.append(cell)
    return names


def _rising(cells: list[str]) -> bool:
    numbers = [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", cell)]
    return len(numbers) > 1 and all(left < right for left, right in pairwise(numbers))
