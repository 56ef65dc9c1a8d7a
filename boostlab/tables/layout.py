"""Settle a table's names and the line on which its data start."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import count, takewhile

from boostlab.tables.advice import Choice, OptionNeeded
from boostlab.tables.head import Head, Row, fits
from boostlab.tables.header import find_header
from boostlab.tables.spellings import PADDING, is_value


def unique_names(names: Iterable[str]) -> list[str]:
    """Tidy the names, call blank ones column_1 and so on, and number repeats as x, x_2."""
    tidy = [unicodedata.normalize("NFC", re.sub(r"\s*[\r\n]\s*", " ", name.strip(PADDING).strip())) for name in names]
    taken, unique = set(tidy), dict[str, None]()
    for position, name in enumerate(tidy, 1):
        if not name or name in unique:
            stem = name or f"column_{position}"
            copies = (f"{stem}_{copy}" if copy > 1 else stem for copy in count(1))
            name = next(copy for copy in copies if copy not in taken and copy not in unique)
        unique[name] = None
    return list(unique)


class Layout:
    def __init__(self, head: Head) -> None:
        self.head, self.options = head, head.options
        self.notes: list[str] = []
        self.header = header = find_header(head)
        top = header or next(filter(head.opens_data, head.rows), head.rows[0])
        self.note_skipped([row.line for row in head.preamble + head.rows if row.line < top.line], "above the table")
        below = [row for row in head.rows if row.line >= top.line + bool(header)]
        subheadings = self._subheadings(below) if header else []
        self.note_skipped([row.line for row in subheadings], "as units or formats")
        self.headings = [header, *subheadings] if header else []
        below = below[len(subheadings) :]
        if not below:
            raise ValueError("The table has no rows of data.")
        self.numbers_rows = False  # whether the first column only numbers the rows
        self.names = self._names(below)
        self.width, self.start = len(self.names), below[0].line

    def note_skipped(self, lines: Sequence[int], why: str) -> None:
        if lines:
            listed = ", ".join(map(str, lines)) if len(lines) <= 5 else f"{lines[0]}, {lines[1]}, ..., {lines[-1]}"
            self.notes.append(f"Left out {self.head.word}{'s' * (len(lines) > 1)} {listed} {why}.")

    def _subheadings(self, below: list[Row]) -> list[Row]:
        """The rows without a value under the names, down to the last that is surely a subheading."""
        rows = list(takewhile(lambda row: self.head.is_units(row) or not any(map(is_value, row.cells)), below[:5]))
        while rows and not self.head.is_subheading(rows[-1]):
            rows.pop()
        return rows

    def _names(self, below: list[Row]) -> list[str]:
        head, width = self.head, self.head.width
        found = self.header.cells if self.header else [""] * width
        given = self.options.names_for(found)
        names = found if given is None else list(given)
        if len(names) == width - 1 and self._has_row_names(below):
            self.numbers_rows = all(row.cells[0].isdecimal() for row in head.body)
            return ["", *names]
        if not any(names[width:]) and not any(any(row.cells[len(names) :]) for row in head.body):
            return (names + [""] * width)[:width]
        ragged = any(len(row.cells) == len(names) and head.has_only_values(row) for row in below)
        if ragged or (self.options.pad and len(names) > width):
            return names
        source = f"{head.word.capitalize()} {self.header.line}" if self.header and given is None else "names="
        example = next((row for row in below if fits(row.cells, width)), below[0])
        choices = [Choice({"names": unique_names([""] * width)}, "with your own names in place of these")]
        if len(names) == width - 1 and len({row.cells[0] for row in below}) == len(below):
            choices.insert(0, Choice({"names": ["row", *names]}, "if the first column only labels the rows"))
        if len(names) > width:
            choices.append(Choice({"pad": True}, "if the last fields are missing"))
        raise OptionNeeded(
            f"{source} has {len(names)} names, {names[:12]}, "
            f"but {head.word} {example.line} has {width} fields, {example.cells[:12]}.",
            *choices,
        )

    def _has_row_names(self, below: list[Row]) -> bool:
        """R starts each row with a quoted label of its own, and gives that column no name."""
        rows = [row for row in below if fits(row.cells, self.head.width)]
        quoted = all(self.head.text(row).startswith('"') for row in [self.header or below[0], *rows])
        labels = {row.cells[0] for row in rows if row.cells[0].isdecimal() or not is_value(row.cells[0])}
        return quoted and len(labels) == len(rows)
