"""Give each column of a grid its type, from the evidence of the whole table."""

import re
from collections.abc import Callable
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import (
    ANY_NUMBER,
    DATE,
    MISSING_TEXT,
    MISSING_VALUE,
    NUMBER,
    PADDING,
    QUANTITY,
    Cells,
    first,
    matches,
    without,
)
from boostlab.tables.dates import are_serial_days, date_readings, formatted_dates, iso_dates, serial_dates
from boostlab.tables.grid import Grid
from boostlab.tables.layout import unique_names
from boostlab.tables.numbers import TWO_WAYS, comma_numbers, decimal_votes, identifier, plain_numbers, respelled
from boostlab.tables.options import Options

_FLAG = "(?i:true|false)"
_CALENDAR = re.compile(r"year|yr|yy|month|mo|mon|mm|week|day|dd|doy|hour|hr|hh|minute|min|second|sec|ss", re.IGNORECASE)

Later = Callable[[], Cells]  # finishes a column that needs the evidence of the others


def typed_table(grid: Grid, options: Options) -> pd.DataFrame:
    """The grid as a DataFrame. The grid gives up each column as it is converted, to spare memory."""
    kept = [j for j, name in enumerate(grid.layout.names) if name or _filled(grid.columns[j])]
    names = unique_names(grid.layout.names[j] for j in kept)
    options.check_columns(names)
    shown: set[str | bool] = set()
    columns = {}
    for position, name in zip(kept, names, strict=True):
        cells, grid.columns[position] = grid.columns[position], None
        column = _Column(name, grid, grid.stored.get(position), options, shown).convert(cells)
        columns[name] = column if callable(column) else _series(column)
    for name, column in columns.items():
        columns[name] = _series(column()) if callable(column) else column
    table = pd.DataFrame(columns, copy=False)
    table.attrs["notes"] = grid.layout.notes
    return table


def _filled(cells: Cells) -> bool:
    return first(pc.not_equal(pc.utf8_trim(cells, PADDING), "")) is not None


def _series(values: Cells) -> pd.Series:
    if values.type in (pa.string(), pa.large_string()):
        return values.to_pandas()
    return pd.Series(np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks]), copy=False)


def _sample(cells: Cells) -> Cells:
    """Cells that are not missing, from all along the column."""
    step = max(len(cells) // 20, 50)
    runs = [chunk for start in range(0, len(cells), step) for chunk in cells[start : start + 50].chunks]
    sample = without(pa.chunked_array([pa.concat_arrays(runs)]), MISSING_VALUE).drop_null()
    return sample if len(sample) >= 50 else without(cells, MISSING_VALUE).drop_null()


class _Column:
    """One column's conversion. `shown` gathers the decimal marks and day orders that the table has proved."""

    def __init__(self, name: str, grid: Grid, stored: Cells | None, options: Options, shown: set[str | bool]) -> None:
        self.name, self.grid, self.stored, self.options, self.shown = name, grid, stored, options, shown

    def convert(self, cells: Cells) -> Cells | Later:
        own_marks = {"", *self.options.missing}
        if self.name in self.options.text_columns:
            return without(pc.utf8_trim(cells, PADDING), own_marks)
        if self.options.na_values:
            cells = without(pc.utf8_trim(cells, PADDING), own_marks)
        if not self.options.date_format:
            if (plain := plain_numbers(cells)) is not None:
                return self._numbers(cells, plain)
            if self.name not in self.options.number_columns and (stamps := iso_dates(cells)) is not None:
                return stamps
        cells = pc.utf8_trim(cells, PADDING)
        values = self._other(cells)
        return self._text(cells) if values is None else values

    def _other(self, cells: Cells) -> Cells | Later | None:
        """Convert cells that no program would parse as they are; None if they are text."""
        sample, date_format = _sample(cells), self.options.date_format or ""
        parse: Callable[[Cells], Cells | Later | None] | None
        if self.name in self.options.number_columns:
            parse = self._spelled
        elif not len(sample):
            return None
        elif "%" in date_format and 2 * formatted_dates(sample, date_format).null_count < len(sample):
            return self._checked(without(cells, MISSING_VALUE), formatted_dates(cells, date_format), "dates")
        else:
            kinds = {ANY_NUMBER: self._spelled, DATE: self._dates, _FLAG: self._flags, QUANTITY: self._quantities}
            parse = next((kinds[pattern] for pattern in kinds if self._holds(sample, pattern)), None)
        return parse(without(cells, MISSING_VALUE)) if parse else None

    def _spelled(self, cells: Cells) -> Cells | Later:
        return self._numbers(cells, plain_numbers(cells))

    def _flags(self, cells: Cells) -> Cells | None:
        if not pc.all(matches(cells, _FLAG)).as_py():
            return None
        flags = cells.cast(pa.bool_())
        return flags.cast(pa.float64()) if flags.null_count else flags

    def _holds(self, sample: Cells, pattern: str) -> bool:
        """Whether the cells that do not match are strays. Many different ones make a column of labels."""
        match = matches(sample, pattern)
        good, words = sample.filter(match), sample.filter(pc.invert(match))
        spellings = len(pc.unique(pc.replace_substring_regex(words, "[0-9]+", "0")))
        if spellings > 10 and 10 * len(words) > len(sample):
            if pattern == ANY_NUMBER and len(good) > len(words):
                self.grid.layout.notes.append(f"Column {self.name!r} stays text, since it holds many different words.")
            return False
        return len(good) >= len(words) or len(pc.unique(good)) > len(pc.unique(words))

    def _text(self, cells: Cells) -> Cells:
        text = without(cells, MISSING_TEXT)
        if text.null_count == len(text):
            return text.cast(pa.float64())
        if text.null_count > cells.null_count and pc.all(matches(_sample(text), "[A-Z]{2}")).as_py():
            return without(cells, MISSING_TEXT - {"NA"})  # Namibia, North America
        return text

    def _quantities(self, cells: Cells) -> Cells | Later | None:
        parts = pc.extract_regex(cells.cast(pa.string()), f"^{QUANTITY}$")
        before, numbers, after = (pc.struct_field(parts, name) for name in ("before", "number", "after"))
        units = pc.unique(pc.utf8_trim(pc.binary_join_element_wise(before, after, ""), PADDING)).drop_null()
        if len(units) > 1:
            return None
        self._checked(cells, numbers, "numbers")
        self.grid.layout.notes.append(f"Column {self.name!r} is in {units[0]}.")
        return self._spelled(numbers)

    def _numbers(self, cells: Cells, plain: Cells | None) -> Cells | Later:
        if plain is not None and plain.null_count == len(plain):
            return plain.cast(pa.float64())
        if plain is not None and pa.types.is_integer(plain.type):
            return self._finished(cells, plain)
        typed = cells if self.stored is None else pc.if_else(self.stored, None, cells)
        mark = self.options.decimal_mark
        if mark is None:
            votes = decimal_votes(typed[:100])
            if len(votes) != 1 or (plain is None and "," not in votes):
                votes = decimal_votes(typed)
            mark = max(votes, key=lambda mark: votes[mark], default=None)
        if mark is None:
            return lambda: self._parsed(cells, typed, plain, self._table_decimal(typed))
        self.shown.add(mark)
        return self._parsed(cells, typed, plain, mark)

    def _table_decimal(self, cells: Cells) -> str:
        """The decimal mark for a column that proves none."""
        marks = [mark for mark in ".," if mark in self.shown]
        if len(marks) == 1:
            return marks[0]
        index = first(matches(cells, TWO_WAYS))
        if index is None or (self.grid.usual_decimal and first(pc.match_substring(cells, ",")) is None):
            return "."
        cell = cells[index].as_py()
        mark, whole = cell[-4], cell[:-4] + cell[-3:]
        raise ValueError(
            f"Column {self.name!r} has {cell!r} on {self.grid.place(index)}, and nothing in the file shows what "
            f"{mark!r} means. Pass decimal={mark!r} to read it as {cell.replace(',', '.')}, "
            f"or thousands={mark!r} to read it as {whole}."
        )

    def _parsed(self, cells: Cells, typed: Cells, plain: Cells | None, mark: str) -> Cells:
        if mark == "," and self.stored is None and (quick := comma_numbers(cells)) is not None:
            return self._finished(cells, quick)
        if plain is None or mark == ",":
            if (index := first(pc.invert(matches(typed, NUMBER[mark])))) is not None:
                self._refuse(cells, index, "numbers" if mark == "." else "numbers with a decimal comma")
            cells = pc.coalesce(respelled(typed, mark), cells)
            plain = plain_numbers(cells)
        return self._finished(cells, plain)

    def _finished(self, cells: Cells, values: Cells) -> Cells:
        wanted = self.name in self.options.number_columns or _CALENDAR.fullmatch(self.name)
        if not wanted and (index := identifier(cells, values)) is not None:
            self.grid.layout.notes.append(
                f"Column {self.name!r} stays text, since {cells[index].as_py()!r} looks like an identifier. "
                f"For numbers, pass number_columns=[{self.name!r}]."
            )
            return without(cells, MISSING_VALUE)
        if self.options.na_values:  # so that -999 also covers -999.0
            marks = pd.to_numeric(pd.Series(self.options.missing), errors="coerce").dropna().astype(float)
            values = pc.if_else(pc.is_in(values.cast(pa.float64(), safe=False), pa.array(marks)), None, values)
        if are_serial_days(self.name, values):
            if self.options.date_format == "excel":
                return serial_dates(values)
            self.grid.layout.notes.append(
                f"Column {self.name!r} stays numeric. If it holds spreadsheet day numbers, pass date_format='excel'."
            )
        return values

    def _dates(self, cells: Cells) -> Cells | Later:
        if (stamps := iso_dates(cells)) is not None:
            return stamps
        readings = date_readings(cells)
        order = self.options.dayfirst
        if order is None and readings[True].null_count != readings[False].null_count:
            order = readings[True].null_count < readings[False].null_count
            self.shown.add(order)

        def finish() -> Cells:
            stamps = readings[self._table_order(cells, readings) if order is None else order]
            if self.options.dayfirst is None:
                self._check_year_last(cells, stamps, readings["year"])
            return self._checked(cells, stamps, "dates")

        return finish

    def _table_order(self, cells: Cells, readings: dict[bool | str, Cells]) -> bool:
        """Whether the day comes first, in a column that does not prove it."""
        orders = [order for order in (True, False) if order in self.shown]
        if len(orders) == 1:
            return orders[0]
        index = first(pc.not_equal(readings[True], readings[False]))
        if index is None or re.match(r"\d+\.", cells[index].as_py()):  # no country puts the month first with points
            return True
        day, month = (readings[order][index].as_py().date() for order in (True, False))
        raise ValueError(
            f"Column {self.name!r} has {cells[index].as_py()!r} on {self.grid.place(index)}, and nothing in the file "
            f"shows whether the day comes first. Pass dayfirst=True for {day}, or dayfirst=False for {month}."
        )

    def _check_year_last(self, cells: Cells, year_last: Cells, year_first: Cells) -> None:
        """Days mistaken for two-digit years scatter the dates over decades."""
        if year_first.null_count > year_last.null_count or year_last.null_count == len(year_last):
            return
        spans = [pc.max(stamps).as_py() - pc.min(stamps).as_py() for stamps in (year_first, year_last)]
        if spans[0] < spans[1] and (index := first(pc.not_equal(year_first, year_last))) is not None:
            cell = cells[index].as_py()
            mark = re.findall(r"\D", cell)[0]
            raise ValueError(
                f"Column {self.name!r} has {cell!r} on {self.grid.place(index)}, which may start with the year. Pass "
                f"date_format={mark.join(['%y', '%m', '%d'])!r} if it does, or dayfirst=True or False if it does not."
            )

    def _checked(self, cells: Cells, values: Cells, kind: str) -> Cells:
        if (index := first(pc.and_(values.is_null(), cells.is_valid()))) is not None:
            self._refuse(cells, index, kind)
        return values

    def _refuse(self, cells: Cells, index: int, kind: str) -> NoReturn:
        cell, line = cells[index].as_py()[:80], self.grid.lines[index]
        opens = index == 0 or line - self.grid.lines[index - 1] > self.grid.layout.spacing
        header = f" If the names are on that {self.grid.layout.word}, pass header={line}." if opens else ""
        raise ValueError(
            f"Column {self.name!r} holds {kind}, but {self.grid.place(index)} (data row {index + 1}) has {cell!r}. "
            f"Correct it, or pass na_values=[{cell!r}] to read it as missing, skip_lines=[{line}] to leave the row "
            f"out, or text_columns=[{self.name!r}] to keep the column as text.{header}"
        )
