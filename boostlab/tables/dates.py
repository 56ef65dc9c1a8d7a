"""Turn cells into timestamps."""

import contextlib
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import DATE, Cells

_SURE = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %m")
_ORDERED = {True: ("%d %m %Y", "%d %m %y"), False: ("%m %d %Y", "%m %d %y")}  # by dayfirst
_STAMP = pa.timestamp("us")


def iso_dates(cells: Cells) -> Cells | None:
    """The cells as timestamps, if all are ISO 8601. Times with an offset become UTC."""
    for unit, zone in (("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")):
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp(unit, zone))
            return cells.cast(pa.timestamp(unit, zone)).cast(pa.timestamp(unit))
    return None


def are_serial_days(name: str, values: Cells) -> bool:
    """Whether numbers may be a spreadsheet's day counts. Modified Julian dates look the same."""
    if "date" not in name.lower():
        return False
    low, high = pc.min_max(values).as_py().values()
    return low is not None and 10_000 < low <= high < 80_000


def serial_dates(days: Cells) -> Cells:
    milliseconds = pc.round(pc.multiply(pc.subtract(days.cast(pa.float64()), 25_569), 86_400_000))  # since 1970
    return pc.if_else(pc.is_nan(milliseconds), None, milliseconds).cast(pa.int64()).cast(pa.timestamp("ms"))


def formatted_dates(cells: Cells, date_format: str) -> Cells:
    """Timestamps in a stated format; null where a cell does not follow it."""
    stamps = pd.to_datetime(cells.to_pandas(), format=date_format, errors="coerce", utc=True)
    return pa.chunked_array([pa.array(stamps)]).cast(_STAMP, safe=False)


def date_readings(cells: Cells) -> dict[bool | str, Cells]:
    """Timestamps with the day first (True), the month first (False) and a short year first ("year").

    A cell is null in each reading under which it is no date.
    """
    parts = pc.extract_regex(cells, f"^{DATE}$")
    days, clocks = pc.struct_field(parts, "day"), pc.struct_field(parts, "clock")
    times = _each_distinct(clocks, _time_of_day, pa.duration("us"))

    def reading(formats: Sequence[str]) -> Cells:
        return pc.add(_each_distinct(days, lambda day: _day(day, formats), _STAMP), times)

    return {
        True: reading(_ORDERED[True] + _SURE),
        False: reading(_ORDERED[False] + _SURE),
        "year": reading(["%y %m %d"]),
    }


def _each_distinct(cells: Cells, parse: Callable[[str], Any], to: pa.DataType) -> Cells:
    distinct = pc.unique(cells).drop_null()
    return pc.take(pa.array([parse(cell) for cell in distinct.to_pylist()], to), pc.index_in(cells, distinct))


def _day(cell: str, formats: Sequence[str]) -> datetime | None:
    words = re.findall(r"[0-9]+|[a-z]{3,}", cell.lower())
    text = " ".join(word[:3] if word.isalpha() else word for word in words)
    for date_format in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, date_format)
    return None


def _time_of_day(cell: str) -> timedelta | None:
    match = re.match(r"(\d+):(\d+):?([\d.]*) ?([ap]m)? ?(?:([-+])(\d\d):?(\d*))?", cell.lower().replace(",", "."))
    if match is None:
        return timedelta()
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = match.groups("0")
    if int(hours) > (24 if half == "0" else 12) or int(minutes) > 59 or float(seconds or 0) >= 61:
        return None
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
    offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds or 0)) - offset
