"""Turn cells into timestamps and durations."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import Cells, first, matches, only
from boostlab.tables.spellings import DATE_PARTS, DURATION

_SURE = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %m", "%Y%m%d")
_ORDERS = (("%d %m %Y", "%d %m %y", *_SURE), ("%m %d %Y", "%m %d %y", *_SURE), ("%y %m %d",))
_STAMP, _SPAN = pa.timestamp("us"), pa.duration("us")
_CLOCK = re.compile(r"(\d\d?)(\D?)(\d\d)(?:\2(\d\d[\d.]*))? ?([ap]m)? ?(?:([-+])(\d\d):?(\d*))?")
EPOCH_1900, EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)  # day 0 in the two calendars of spreadsheets


def iso(cells: Cells) -> Cells | None:
    """The cells as timestamps, if all are ISO 8601. Times with an offset become UTC."""
    for unit, zone in (("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp(unit, zone))
            return cells.cast(pa.timestamp(unit, zone)).cast(pa.timestamp(unit))
    return None


def are_day_numbers(name: str, values: Cells) -> bool:
    """Whether numbers may be a spreadsheet's day counts. Modified Julian dates look the same."""
    if "date" not in name.lower():
        return False
    low, high = pc.min_max(values).as_py().values()
    return low is not None and 10_000 < low <= high < 80_000


def from_day_numbers(days: Cells, epoch: datetime) -> Cells:
    since_1970 = pc.add(days.cast(pa.float64()), (epoch - datetime(1970, 1, 1)).days)
    milliseconds = pc.round(pc.multiply(since_1970, 86_400_000))
    return pc.if_else(pc.is_nan(milliseconds), None, milliseconds).cast(pa.int64()).cast(pa.timestamp("ms"))


def formatted(cells: Cells, date_format: str) -> Cells:
    """Timestamps in a stated format; null where a cell does not follow it."""
    stamps = pd.to_datetime(cells.to_pandas(), format=date_format, errors="coerce", utc=True)
    return pa.chunked_array([pa.array(stamps)]).cast(_STAMP, safe=False)


def durations(cells: Cells) -> Cells:
    """Times of day count from midnight. Null where a cell is neither."""
    text = pc.replace_substring_regex(only(cells, matches(cells, DURATION)), r",(\d)", r".\1")
    return pa.chunked_array([pa.array(pd.to_timedelta(text.to_pandas(), errors="coerce"))]).cast(_SPAN, safe=False)


def mostly_follow(cells: Cells, date_format: str) -> bool:
    return 2 * formatted(cells, date_format).null_count < len(cells)


def readings(cells: Cells) -> tuple[dict[bool, Cells], Cells]:
    """Timestamps by whether the day comes first, and those with a short year first. Null where a reading fails."""
    parts = pc.extract_regex(cells, f"^{DATE_PARTS}$")
    days, times = pc.struct_field(parts, "day"), _each_distinct(pc.struct_field(parts, "clock"), _time_of_day, _SPAN)
    stamps = [pc.add(_each_distinct(days, partial(_day, formats=order), _STAMP), times) for order in _ORDERS]
    return {True: stamps[0], False: stamps[1]}, stamps[2]


def may_start_with_year(year_last: Cells, year_first: Cells) -> int | None:
    """A cell in doubt, if any. Days mistaken for two-digit years scatter the dates over decades."""
    if year_first.null_count > year_last.null_count or year_last.null_count == len(year_last):
        return None
    spans = [pc.max(stamps).as_py() - pc.min(stamps).as_py() for stamps in (year_first, year_last)]
    return first(pc.not_equal(year_first, year_last)) if spans[0] < spans[1] else None


def year_first_format(cell: str) -> str:
    """The `strptime` format of a cell such as "24/01/05 06:30"."""
    hour = "%I" if re.search("(?i)[ap]m", cell) else "%H"
    codes = iter(["%y", "%m", "%d", hour, "%M", "%S", "%f"])
    return re.sub(r"(?i)[ap]m", "%p", re.sub(r"\d+", lambda digits: next(codes, digits[0]), cell))


def _each_distinct(cells: Cells, parse: Callable[[str], datetime | timedelta | None], to: pa.DataType) -> Cells:
    distinct = pc.unique(cells).drop_null()
    return pc.take(pa.array([parse(cell) for cell in distinct.to_pylist()], to), pc.index_in(cells, distinct))


def _day(cell: str, formats: Sequence[str]) -> datetime | None:
    words = re.findall(r"[0-9]+|[a-z]{3,}", cell.lower())
    text = " ".join(word[:3] if word.isalpha() else word for word in words)
    for date_format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, date_format)
    return None


def _time_of_day(cell: str) -> timedelta | None:
    match = _CLOCK.match(cell.lower().replace(",", "."))
    if match is None:
        return timedelta()
    hours, _, minutes, seconds, half, sign, zone_hours, zone_minutes = match.groups("0")
    if int(hours) > (24 if half == "0" else 12) or int(minutes) > 59 or float(seconds or 0) >= 61:
        return None
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
    offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds or 0)) - offset
