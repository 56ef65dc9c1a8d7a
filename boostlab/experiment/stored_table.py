"""A DataFrame as JSON, to the last bit. pandas' own `to_json` rounds floats to 15 digits."""

import re
import zoneinfo
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, pandas_dtype

from boostlab.experiment.source import Keywords, label
from boostlab.features.columns import column_kind, without_arrow_times


def table_to_json(frame: pd.DataFrame) -> Keywords:
    is_default = frame.index.identical(pd.RangeIndex(len(frame)))
    levels = [] if is_default else [frame.index.get_level_values(i).to_series() for i in range(frame.index.nlevels)]
    return {"index": list(map(_to_json, levels)), "columns": [_to_json(column) for _, column in frame.items()]}


def table_from_json(stored: Keywords) -> pd.DataFrame:
    columns = list(map(_from_json, stored["columns"]))
    if len({len(each) for each in columns}) != 1 or len({each.name for each in columns}) != len(columns):
        raise ValueError("its columns differ in length, or repeat a name.")
    frame = pd.concat(columns, axis=1)
    return frame.set_index(list(map(_from_json, stored["index"]))) if stored["index"] else frame


def _to_json(column: pd.Series) -> Keywords:
    stored: Keywords = {"name": None if column.name is None else label(column.name)}
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _to_json(dtype.categories.to_series())
        return stored | {
            "type": "category",
            "values": column.cat.codes.tolist(),
            "categories": categories,
            "ordered": bool(dtype.ordered),
        }
    is_text = column_kind(column) == "text" or infer_dtype(column, skipna=True) == "string"
    column = column if is_text else _with_nameable_type(column)
    values = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "mM":
        values = [None if value is None else value.isoformat() for value in values]
    elif is_text or np.isinf(column.to_numpy(dtype=float, na_value=0)).any():
        values = [value if _is_json(value) else str(value) for value in values]
    return stored | {"type": "text" if is_text else str(column.dtype), "values": values}


def _with_nameable_type(column: pd.Series) -> pd.Series:
    """The same numbers, moments or durations, in a type that pandas rebuilds from its name."""
    dtype = column.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    column = without_arrow_times(column)
    if column_kind(column) == "date" and dtype.kind != "M":
        column = _stamps(column)
    elif dtype.kind == "O":
        column = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
    return column.dt.tz_convert(_zone_name(column)) if isinstance(column.dtype, pd.DatetimeTZDtype) else column


def _stamps(column: pd.Series) -> pd.Series:
    """Python's dates as pandas' own. Those that mix time zones go to UTC."""
    zones = {getattr(value, "tzinfo", None) for value in column.dropna()}
    return pd.to_datetime(column, utc=len(zones) > 1)


def _zone_name(column: pd.Series) -> str:
    """A named zone whose clocks read as the column's do, as the hour and the weekday are inputs; or else UTC."""
    clock = column.dt.tz_localize(None)
    known = column.dropna()
    offset = known.iloc[0].strftime("UTC%z") if len(known) else "UTC"
    own = [str(column.dt.tz), *re.findall(r"[A-Z][\w/+-]+", str(column.dt.tz))]  # dateutil shows its file's path
    for name in [*own, f"{offset[:6]}:{offset[6:8]}", *sorted(zoneinfo.available_timezones())]:
        with suppress(KeyError, ValueError, TypeError, OSError):
            if column.dt.tz_convert(pandas_dtype(f"datetime64[s, {name}]").tz).dt.tz_localize(None).equals(clock):
                return name
    return "UTC"


def _is_json(value: object) -> bool:
    return isinstance(value, str | int | None) or (isinstance(value, float) and bool(np.isfinite(value)))


def _from_json(stored: Keywords) -> pd.Series:
    kind, values = stored["type"], stored["values"]
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        raise ValueError(f"the column {stored['name']!r} is not a list of values.")
    if kind == "category":
        column = pd.Series(pd.Categorical.from_codes(values, _from_json(stored["categories"]), stored["ordered"]))
    elif kind == "text":
        column = pd.Series(values, dtype=object).infer_objects()
    else:
        dtype = pandas_dtype(kind)
        if dtype.kind not in "fiubmM":
            raise ValueError(f"the column {stored['name']!r} has the unknown type {kind!r}.")
        if dtype.kind == "f":
            values = [float(value) if isinstance(value, str) else value for value in values]
        if isinstance(dtype, pd.DatetimeTZDtype):
            values = pd.to_datetime(values, utc=True, format="ISO8601").tz_convert(dtype.tz)
        column = pd.Series(values, dtype=dtype)
    return column.rename(stored["name"])
