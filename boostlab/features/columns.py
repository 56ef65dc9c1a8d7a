"""Reading one column of a table: as numbers, as dates or as labels."""

import re
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype
from scipy import sparse

from boostlab.aliases import Array, TableLike

MAX_CELLS = 250_000_000  # 2 GB of float64
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime", "datetime64", "date", "period"}
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d.*)?)?")
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_PEEK = 20  # values enough to tell that text is not dates


def check_cells(n_rows: int, n_columns: int, what: str, alternative: str) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{what} would make {n_rows:,} rows of {n_columns:,} features; "
            f"the limit is {MAX_CELLS:,} numbers. {alternative}"
        )


def as_frame(X: TableLike | sparse.sparray) -> pd.DataFrame:
    if isinstance(X, sparse.sparray | sparse.spmatrix):
        check_cells(
            X.shape[0],
            X.shape[1],
            "The sparse input",
            "Use the default tree, or a learner object that takes sparse input.",
        )
        X = X.toarray()
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)


def is_plain(X: TableLike | sparse.sparray) -> bool:
    """Whether X holds only numpy numbers."""
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {getattr(X, "dtype", None)}
    return all(map(_is_plain_dtype, dtypes))


def unplain_positions(frame: pd.DataFrame) -> list[int]:
    """The columns that hold anything but numpy numbers. Only these need a look of their own."""
    return [j for j, dtype in enumerate(frame.dtypes) if not _is_plain_dtype(dtype)]


def _is_plain_dtype(dtype: np.dtype | pd.api.extensions.ExtensionDtype | None) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def column_kind(column: pd.Series) -> str:
    """One of "number", "date" and "text". ISO text is a date.

    >>> column_kind(pd.Series(["2024-02-29", None])), column_kind(pd.Series(["2024-17", "2024-18"]))
    ('date', 'text')
    """
    if column.dtype.kind in "fiubm":
        return "number"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "date" if column_kind(column.dtype.categories.to_series()) == "date" else "text"
    inferred = "datetime" if column.dtype.kind == "M" else infer_dtype(column, skipna=True)
    if inferred in _DATES or (inferred == "string" and _is_iso(column)):
        return "date"
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    return "number" if inferred in _NUMBERS else "text"


def _is_iso(text: pd.Series) -> bool:
    values = text.dropna()
    if not any(_ISO_DATE.fullmatch(value) for value in values.iloc[:: 1 + len(values) // _PEEK]):
        return False
    values = _with_digits(values.drop_duplicates()).dropna()
    parsed = pd.to_datetime(values, utc=True, format="ISO8601", errors="coerce")
    return bool(parsed.notna().all() and values.str.fullmatch(_ISO_DATE.pattern).all())


def _with_digits(text: pd.Series) -> pd.Series:
    """Among dates, a word such as "unknown" is a blank."""
    return text.where(text.str.contains(r"\d", na=False))


def without_arrow_times(column: pd.Series) -> pd.Series:
    """Arrow's moments and durations as pandas' own, whose time zones behave alike in every version."""
    if not (isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "mM"):
        return column
    return pd.Series(pa.array(column).to_pandas(date_as_object=False).array, column.index)


def _stamps(column: pd.Series) -> pd.Series:
    """A date column as datetimes or as ISO text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    return without_arrow_times(column) if column.dtype.kind == "M" else _with_digits(column.astype(str))


def column_numbers(column: pd.Series, kind: str) -> Array:
    """A number or date column as floats, with NaN for blanks. Dates and durations are in seconds."""
    try:
        if kind == "date":
            stamps = _stamps(column)
            if not isinstance(stamps.dtype, np.dtypes.DateTime64DType):
                stamps = pd.to_datetime(stamps, utc=True, format="ISO8601", cache=stamps.dtype.kind != "M")
                stamps = stamps.dt.tz_localize(None)
            return np.asarray((stamps.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {column.name!r} should hold {kind}s, as it did in training: {error}") from None


def clock_seconds(column: pd.Series, seconds: Array, zone: tzinfo | None) -> Array:
    """A date column's `seconds` as its own clock shows them. Times with a zone are first moved to `zone`."""
    stamps = _stamps(column)
    if stamps.dtype.kind != "M":
        local = stamps.str.replace(_OFFSET, r"\1", regex=True)
        return seconds if local.equals(stamps) else column_numbers(local, "date")
    if stamps.dt.tz is None:
        return seconds
    return column_numbers(stamps.dt.tz_convert(zone or stamps.dt.tz).dt.tz_localize(None), "date")


def column_labels(column: pd.Series) -> Array:
    """A text column as strings, with None for blanks. A file may spell one category as 1, 1.0 or "1"."""
    codes, labels = factorize_labels(column)
    return np.array([*labels, None], dtype=object)[codes]


def factorize_labels(column: pd.Series) -> tuple[Array, pd.Index]:
    """Each row's position among the sorted labels, or -1 for a blank, and those labels."""
    codes, values = pd.factorize(column)
    spelt = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()]
    positions, labels = pd.factorize(pd.Index(spelt, dtype=object), sort=True)
    return np.append(positions, -1)[codes], labels
