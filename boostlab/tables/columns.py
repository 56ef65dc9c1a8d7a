"""Give each column of a grid its type, from the evidence of the whole table."""

import re
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from boostlab.tables import dates, numbers, spellings
from boostlab.tables.advice import MOST_LISTED, Choice, OptionNeeded, leaving_out
from boostlab.tables.cells import Cells, first, in_parallel, matches, only, sample_of, tidy, to_series, without
from boostlab.tables.grid import Grid
from boostlab.tables.layout import unique_names

_MARKED_NUMBER = f"(?:{spellings.ANY_NUMBER})(?:{spellings.FOOTNOTE})?|{spellings.DEBIT}"
_CALENDAR = re.compile(r"year|yr|yy|month|mo|mon|mm|week|day|dd|doy|hour|hr|hh|minute|min|second|sec|ss", re.IGNORECASE)

CASE_ROWS = 20_000  # that are searched for labels which differ only in case

Convention = TypeVar("Convention", str, bool)  # a decimal mark, or whether the day comes first


class _Undecided(Exception):
    """A column must wait for the evidence of the others."""


def typed_table(grid: Grid) -> pd.DataFrame:
    """The grid as a DataFrame. Each column's text is freed as it is converted."""
    kept = [j for j, name in enumerate(grid.layout.names) if name or len(tidy(grid.columns[j], {""}).drop_null())]
    kept = kept[1:] if grid.layout.numbers_rows else kept
    names = unique_names(grid.layout.names[j] for j in kept)
    if like := grid.layout.options.like:
        names = like.respelled(names)
    grid.layout.options.check_columns(names)
    proved: set[str | bool] = set()  # the conventions that some column has shown
    columns = [_Column(name, j, grid, proved) for name, j in zip(names, kept, strict=True)]
    for may_wait in (True, False):
        in_parallel(partial(_Column.convert, may_wait=may_wait), [each for each in columns if each.values is None])
    table = pd.DataFrame({column.name: column.values for column in columns}, copy=False)
    table.attrs["notes"] = grid.layout.notes + [column.note for column in columns if column.note]
    if conventions := _conventions(proved):
        table.attrs["conventions"] = conventions
    return table


def _conventions(proved: set[str | bool]) -> dict[str, str | bool]:
    """What this file could settle in a later one. A decimal point goes without saying."""
    conventions: dict[str, str | bool] = {"decimal": ","} if proved & {".", ","} == {","} else {}
    if len(orders := proved & {True, False}) == 1:
        conventions["dayfirst"] = orders.pop()
    return conventions


def _is_text(column: pd.Series) -> bool:
    return infer_dtype(column.cat.categories if column.dtype == "category" else column) == "string"


def _text(cells: Cells) -> Cells:
    cells = tidy(cells, spellings.MISSING_TEXT - {"NA"})
    text = without(cells, {"NA"})
    if text.null_count == len(text):
        return text.cast(pa.float64())
    are_codes = text.null_count > cells.null_count and pc.all(matches(text, "[A-Z]{2}")).as_py()
    return cells if are_codes else text  # NA is also Namibia and North America


class _Column:
    def __init__(self, name: str, position: int, grid: Grid, proved: set[str | bool]) -> None:
        self.name, self.position, self.grid, self.proved = name, position, grid, proved
        self.options = grid.layout.options
        like = self.options.like
        self.earlier = like.column(name) if like else None  # the column of this name in the table read before
        self.was_numeric = self.earlier is not None and self.earlier.dtype.kind in "iuf"
        self.presumed = like.conventions if like else set()
        self.values: pd.Series | None = None
        self.note = ""

    def convert(self, may_wait: bool) -> None:
        self.may_wait = may_wait
        with suppress(_Undecided):
            self.values = to_series(self._converted(self.grid.columns[self.position]))
            self.grid.columns[self.position] = None

    def _converted(self, cells: Cells) -> Cells:
        if self.name in self.options.text_columns:
            return tidy(cells, self.options.missing)
        if self.earlier is not None and _is_text(self.earlier):
            return tidy(cells, self.options.missing | spellings.MISSING_TEXT.difference(self.earlier.unique()))
        if self.options.na_values:
            cells = tidy(cells, self.options.missing)
        date_format = self.options.date_format or ""
        if "%" in date_format and dates.mostly_follow(sample_of(cells), date_format):
            return self._checked(cells, dates.formatted(tidy(cells), date_format), "dates")
        if (plain := numbers.plain(cells)) is not None:
            return self._numbers(cells, plain)
        if self.name in self.options.number_columns:
            return self._numbers(tidy(cells))
        if (stamps := dates.iso(cells)) is not None:
            return stamps
        sample = sample_of(cells)
        kinds = {
            _MARKED_NUMBER: self._marked_numbers,
            spellings.DATE: self._dates,
            spellings.DURATION: self._durations,
            spellings.FLAG: self._flags,
            spellings.QUANTITY: self._quantities,
        }
        convert = next((kinds[pattern] for pattern in kinds if len(sample) and self._holds(sample, pattern)), None)
        values = convert(tidy(cells)) if convert else None
        if values is None and self.was_numeric:
            return self._numbers(tidy(cells))
        return self._labels(_text(cells)) if values is None else values

    def _labels(self, cells: Cells) -> Cells:
        """Letter case may be a slip, as in north, or the point, as in Aa. So both spellings stay, with a note."""
        if cells.type != pa.float64():
            spelled: dict[str, str] = {}
            for label in pc.unique(cells[:CASE_ROWS]).drop_null().to_pylist():
                if (other := spelled.setdefault(label.casefold(), label)) != label:
                    self.note = f"Column {self.name!r} has both {other!r} and {label!r}, which count as two values."
                    break
        return cells

    def _holds(self, sample: Cells, pattern: str) -> bool:
        """Whether the cells that do not match are strays. Many different ones make a column of labels."""
        match = matches(sample, pattern)
        good, words = sample.filter(match), sample.filter(pc.invert(match))
        shapes = len(pc.unique(pc.replace_substring_regex(words, "[0-9]+", "0")))
        if shapes > 10 and 10 * len(words) > len(sample):
            if pattern == _MARKED_NUMBER and len(good) > len(words):
                self.note = f"Column {self.name!r} stays text, since it holds many different words."
            return False
        return len(good) >= len(words) or len(pc.unique(good)) > len(pc.unique(words))

    def _marked_numbers(self, cells: Cells) -> Cells:
        if any(first(pc.ends_with(cells, mark)) is not None for mark in "*#†‡"):
            self.note = f"Left out the footnote marks after numbers in column {self.name!r}."
            cells = pc.replace_substring_regex(cells, rf"(\d){spellings.FOOTNOTE}$", r"\1")
        return self._numbers(cells)

    def _durations(self, cells: Cells) -> Cells:
        return self._checked(cells, dates.durations(cells), "times or durations")

    def _flags(self, cells: Cells) -> Cells | None:
        if not pc.all(matches(cells, spellings.FLAG)).as_py():
            return None
        return cells.cast(pa.bool_()).cast(pa.float64() if cells.null_count else pa.bool_())

    def _quantities(self, cells: Cells) -> Cells | None:
        parts = pc.extract_regex(cells, f"^{spellings.QUANTITY}$")
        before, amounts, after = (pc.struct_field(parts, name) for name in ("before", "number", "after"))
        units = pc.unique(tidy(pc.binary_join_element_wise(before, after, ""), set())).drop_null()
        if len(units) > 1:
            return None
        self.note = f"Column {self.name!r} is in {units[0]}."
        return self._numbers(self._checked(cells, amounts, "numbers"))

    def _numbers(self, cells: Cells, plain: Cells | None = None) -> Cells:
        values = numbers.plain(cells) if plain is None else plain
        if values is None or pa.types.is_floating(values.type):
            values = self._fractions(cells, values)
        wanted = self.name in self.options.number_columns or self.was_numeric or _CALENDAR.fullmatch(self.name)
        if not wanted and (index := numbers.identifier(cells, values)) is not None:
            self.note = (
                f"Column {self.name!r} stays text, since {cells[index].as_py()!r} looks like an identifier. "
                f"The reading option number_columns=[{self.name!r}] gives numbers."
            )
            return tidy(cells)
        if self.options.na_values:  # so that -999 also covers -999.0
            marks = pa.array(self.options.missing_numbers, pa.float64())
            values = pc.if_else(pc.is_in(values.cast(pa.float64(), safe=False), marks), None, values)
        if dates.are_day_numbers(self.name, values):
            if self.options.date_format == "excel":
                return dates.from_day_numbers(values, self.grid.epoch)
            self.note = f"Column {self.name!r} stays numeric. The reading option date_format='excel' gives dates."
        return values

    def _fractions(self, cells: Cells, plain: Cells | None) -> Cells:
        """The numbers under the column's decimal mark. A workbook's own numbers always have a point."""
        stored = self.grid.stored.get(self.position)
        typed = cells if stored is None else only(cells, pc.invert(stored))
        mark = self.options.decimal_mark or self._decimal_mark(typed, plain is not None)
        if mark == "." and plain is not None:
            return plain
        values = numbers.read(typed, mark)
        if stored is not None:
            values = pc.coalesce(values, numbers.plain(only(cells, stored)))
        kind, other = ("numbers", ",") if mark == "." else ("numbers with a decimal comma", ".")
        if values.null_count > cells.null_count and numbers.read(typed, other).null_count == typed.null_count:
            return self._checked(
                cells, values, kind, Choice({"decimal": other, "thousands": None}, "for the other mark")
            )
        return self._checked(cells, values, kind)

    def _decimal_mark(self, cells: Cells, is_plain: bool) -> str:
        if mark := self._proved({mark: numbers.read(cells[:100], mark) for mark in ".,"}):
            return mark
        if is_plain and self.grid.usual_decimal and "," not in self._evidence():
            return "."
        readings = {mark: numbers.read(cells, mark) for mark in ".,"}
        if mark := self._settled(readings):
            return mark
        if self.grid.usual_decimal and first(pc.match_substring(cells, ",")) is None:
            return "."
        index = first(pc.not_equal(*readings.values())) or 0
        cell = cells[index].as_py()
        mark, whole = cell[-4], cell[:-4] + cell[-3:]
        raise OptionNeeded(
            f"{self._has(cells, index)}, and nothing in the file shows what {mark!r} means.",
            Choice({"decimal": mark}, f"to read it as {cell.replace(',', '.')}"),
            Choice({"thousands": mark}, f"to read it as {whole}"),
        )

    def _dates(self, cells: Cells) -> Cells:
        if (stamps := dates.iso(cells)) is not None:
            return stamps
        readings, year_first = dates.readings(cells)
        stated = self.options.dayfirst
        stamps = readings[self._dayfirst(cells, readings) if stated is None else stated]
        if stated is None and self.presumed.isdisjoint(readings):
            self._check_year_last(cells, stamps, year_first, readings)
        if stated is not None and readings[not stated].null_count == cells.null_count:
            return self._checked(cells, stamps, "dates", Choice({"dayfirst": not stated}, "for the other order"))
        return self._checked(cells, stamps, "dates")

    def _check_year_last(self, cells: Cells, stamps: Cells, year_first: Cells, readings: dict[bool, Cells]) -> None:
        if (index := dates.may_start_with_year(stamps, year_first)) is not None:
            orders = [order for order in readings if readings[order].null_count == stamps.null_count]
            raise OptionNeeded(
                f"{self._has(cells, index)}, which may start with the year.",
                Choice({"date_format": dates.year_first_format(cells[index].as_py())}, "if it does"),
                *(Choice({"dayfirst": order}, f"if the {'day' if order else 'month'} is first") for order in orders),
            )

    def _dayfirst(self, cells: Cells, readings: dict[bool, Cells]) -> bool:
        if (order := self._settled(readings)) is not None:
            return order
        index = first(pc.not_equal(*readings.values())) or 0
        if re.match(r"\d+\.", cells[index].as_py()):  # no country puts the month first with points
            return True
        day, month = (readings[order][index].as_py().date() for order in (True, False))
        raise OptionNeeded(
            f"{self._has(cells, index)}, and nothing in the file shows whether the day comes first.",
            Choice({"dayfirst": True}, f"for {day}"),
            Choice({"dayfirst": False}, f"for {month}"),
        )

    def _proved(self, readings: dict[Convention, Cells]) -> Convention | None:
        """Of two readings, the one that fails on fewer cells. It becomes evidence for the other columns."""
        best, other = sorted(readings, key=lambda convention: readings[convention].null_count)
        if readings[best].null_count == readings[other].null_count:
            return None
        if self.may_wait:  # later evidence would depend on the order of the threads
            self.proved.add(best)
        return best

    def _settled(self, readings: dict[Convention, Cells]) -> Convention | None:
        """The reading that the column proves, or else the table, or the earlier table; either, if they agree."""
        if (own := self._proved(readings)) is not None:
            return own
        if first(pc.not_equal(*readings.values())) is None:
            return next(iter(readings))
        proved = [convention for convention in readings if convention in self._evidence()]
        proved = proved or [convention for convention in readings if convention in self.presumed]
        return proved[0] if len(proved) == 1 else None

    def _evidence(self) -> set[str | bool]:
        if self.may_wait:
            raise _Undecided
        return self.proved

    def _has(self, cells: Cells, index: int) -> str:
        return f"Column {self.name!r} has {cells[index].as_py()!r} on {self.grid.place(index, self.position)}"

    def _checked(self, cells: Cells, values: Cells, kind: str, *remedies: Choice) -> Cells:
        """The values, unless a cell that is not missing gave none."""
        if values.null_count == cells.null_count:
            return values
        cells = tidy(cells)
        strays = np.flatnonzero(pc.and_(values.is_null(), cells.is_valid()).to_numpy())
        if not len(strays):
            return values
        index, words, lines = strays[0], pc.unique(cells.take(strays)).to_pylist(), self.grid.lines[strays].tolist()
        choices = list(remedies)
        if len(words) <= MOST_LISTED and max(map(len, words)) <= 80:
            choices.append(Choice({"na_values": words}, f"to read {'it' if len(words) == 1 else 'these'} as missing"))
        if len(lines) <= MOST_LISTED and len(lines) < len(cells):
            choices.append(leaving_out(lines))
        choices.append(Choice({"text_columns": [self.name]}, "to keep the column as text"))
        if self.grid.may_hold_names(index):
            choices.insert(0, Choice({"header": lines[0]}, "if the names are there"))
        place = f"{self.grid.place(index, self.position)} (data row {index + 1})".replace(") (", ", ")
        raise OptionNeeded(f"Column {self.name!r} holds {kind}, but {place} has {words[0][:80]!r}.", *choices)
