"""Checking X, y and weights, and matching their rows and columns by label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from boostlab.aliases import Array, Table


def as_table(X: Any) -> Table:
    """X as a DataFrame or a 2-D array. Text and blanks stay, as the base reads the raw X."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    elif hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list):  # numpy would turn every number into text beside one word
            X = np.array(X, dtype=object if np.asarray(X).dtype.kind in "US" else None)
        return check_array(X, dtype=None, ensure_all_finite=False)
    if 0 in X.shape:
        raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs at least one of each.")
    if X.columns.has_duplicates:
        raise ValueError(f"X has more than one column named {X.columns[X.columns.duplicated()][0]!r}. Rename one.")
    return X


def match_columns(X: Any, columns: pd.Index | None, width: int, owner: str) -> Table:
    """X with the columns seen in `fit`, in the same order."""
    X = as_table(X)
    if columns is not None and isinstance(X, pd.DataFrame):
        if X.columns.equals(columns):
            return X
        missing = [name for name in columns if name not in X.columns]
        if missing:
            raise ValueError(f"X lacks columns that the model was fitted with: {', '.join(map(repr, missing))}.")
        return X[columns]
    if X.shape[1] != width:
        raise ValueError(f"X has {X.shape[1]} features, but {owner} is expecting {width} features as input.")
    return np.asarray(X) if columns is None else pd.DataFrame(X, columns=columns, copy=False).infer_objects()


def match_rows(values: Any, X: Table, name: str) -> Any:
    """`values` in the order of X's rows. Where both have labels, the labels decide."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
        if values.ndim == 0:
            raise ValueError(f"{name} must have a value for each of the {len(X)} rows, not the one value {values}.")
    if len(values) != len(X):
        raise ValueError(f"{name} has {len(values)} rows, but X has {len(X)}.")
    if isinstance(values, np.ndarray) or isinstance(X, np.ndarray) or values.index.equals(X.index):
        return values
    if values.index.is_unique and X.index.is_unique and X.index.isin(values.index).all():
        return values.loc[X.index]
    raise ValueError(
        f"The index of {name} differs from the index of X, and their labels cannot be matched one to one. "
        "Give both the same index, or use .to_numpy() to match rows by position."
    )


def as_numbers(values: Any, X: Table, name: str) -> Array:
    """Finite floats with a row for each row of X and one column or more."""
    values = match_rows(values, X, name)
    if values.ndim > 2 or values.size == 0:
        raise ValueError(f"{name} has shape {values.shape}; it needs a row for each row of X and a column per target.")
    labelled = isinstance(values, pd.Series | pd.DataFrame)
    kinds = {dtype.kind for dtype in (values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype])}
    if kinds & set("cmM"):
        raise ValueError(f"{name} must hold real numbers. Complex data not supported, nor dates.")
    try:
        numbers = values.to_numpy(dtype=float, na_value=np.nan) if labelled else values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    numbers = numbers.reshape(len(X), -1)
    require_finite(numbers, X, f"{name} is blank (NaN) or infinite", "Drop or fill those rows.")
    return numbers


def require_finite(values: Array, X: Table, problem: str, advice: str) -> None:
    """Raise a ValueError that names the first row in which `values` is not finite."""
    if np.isfinite(values).all():
        return
    bad = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
    label = X.index[bad[0]] if isinstance(X, pd.DataFrame) else bad[0]
    others = f" and {len(bad) - 1:,} more" if len(bad) > 1 else ""
    raise ValueError(f"{problem} in row {label}{others}. {advice}")


def as_targets(y: Any, X: Table, names: Sequence[Any] | None = None) -> Array:
    """y as a matrix with a column per target, in the order of `names` where it has those columns."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if names is not None and isinstance(y, pd.DataFrame) and y.columns.is_unique and set(y.columns) == set(names):
        y = y[list(names)]
    return as_numbers(y, X, "y")


def target_names(y: Any, n_targets: int) -> list[Any]:
    if isinstance(y, pd.DataFrame):
        return list(y.columns)
    return [y.name] if isinstance(y, pd.Series) and y.name is not None else list(range(n_targets))


def as_weights(sample_weight: Any, X: Table) -> Array | None:
    if sample_weight is None:
        return None
    weight = as_numbers(sample_weight, X, "sample_weight")
    if weight.shape[1] != 1:
        raise ValueError(f"sample_weight has shape {weight.shape}; it needs one number for each row.")
    require_finite(np.where(weight < 0, np.nan, 0), X, "sample_weight is negative", "Use weights of 0 or more.")
    if not weight.any():
        raise ValueError("All sample weights are zero; at least one must be above zero.")
    return weight[:, 0]
