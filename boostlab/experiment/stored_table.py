"""A DataFrame as JSON, to the last bit. pandas' own `to_json` rounds floats to 15 digits."""

from typing import Any

import numpy as np
import pandas as pd

from boostlab.experiment.source import label
from boostlab.features.encoding import column_kind


def table_to_json(frame: pd.DataFrame) -> dict[str, Any]:
    is_default = frame.index.identical(pd.RangeIndex(len(frame)))
    levels = [] if is_default else [frame.index.get_level_values(i).to_series() for i in range(frame.index.nlevels)]
    return {"index": list(map(_to_json, levels)), "columns": [_to_json(column) for _, column in frame.items()]}


def table_from_json(stored: dict[str, Any]) -> pd.DataFrame:
    columns = list(map(_from_json, stored["columns"]))
    if len({len(each) for each in columns}) != 1 or len({each.name for each in columns}) != len(columns):
        raise ValueError("its columns differ in length, or repeat a name.")
    frame = pd.concat(columns, axis=1)
    return frame.set_index(list(map(_from_json, stored["index"]))) if stored["index"] else frame


def _to_json(column: pd.Series) -> dict[str, Any]:
    stored: dict[str, Any] = {"name": None if column.name is None else label(column.name)}
    dtype, kind = column.dtype, column_kind(column)
    if isinstance(dtype, pd.CategoricalDtype):
        categories = _to_json(dtype.categories.to_series())
        return stored | {
            "type": "category",
            "values": column.cat.codes.tolist(),
            "categories": categories,
            "ordered": bool(dtype.ordered),
        }
    if kind == "date" and dtype.kind != "M":
        column = column.dt.to_timestamp() if isinstance(dtype, pd.PeriodDtype) else pd.to_datetime(column, utc=True)
    elif kind == "number" and dtype.kind == "O":
        column = pd.Series(column.to_numpy(dtype=float, na_value=np.nan))
    values = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "mM":
        values = [None if value is None else value.isoformat() for value in values]
    elif kind == "text" or np.isinf(column.to_numpy(dtype=float, na_value=0)).any():
        values = [value if _is_json(value) else str(value) for value in values]
    return stored | {"type": "text" if kind == "text" else str(column.dtype), "values": values}


def _is_json(value: Any) -> bool:
    return isinstance(value, str | int | None) or (isinstance(value, float) and bool(np.isfinite(value)))


def _from_json(stored: dict[str, Any]) -> pd.Series:
    kind, values = stored["type"], stored["values"]
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        raise ValueError(f"the column {stored['name']!r} is not a list of values.")
    if kind == "category":
        column = pd.Series(pd.Categorical.from_codes(values, _from_json(stored["categories"]), stored["ordered"]))
    elif kind == "text":
        column = pd.Series(values, dtype=object).infer_objects()
    else:
        dtype = pd.api.types.pandas_dtype(kind)
        if dtype.kind not in "fiubmM":
            raise ValueError(f"the column {stored['name']!r} has the unknown type {kind!r}.")
        if dtype.kind == "f":
            values = [float(value) if isinstance(value, str) else value for value in values]
        column = pd.Series(values, dtype=dtype)
    return column.rename(stored["name"])
