"""Checking X, y and weights, and matching their rows and columns by label."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from boostlab.aliases import Array, ColumnName, Table, TableLike
from boostlab.callers import is_permuting
from boostlab.names import unknown


class BadRows(ValueError):
    """Some rows cannot be used, though the others can."""

    rows: Array  # their positions
    problem: str


def as_table(X: TableLike, *, accept_sparse: bool = False) -> Table:
    """X as a DataFrame or a 2-D array. Text and blanks stay, as the base reads the raw X."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind == "f":
        return X  # scikit-learn's checks would change nothing, and cost as much as three stages of a small fit
    if isinstance(X, pd.Series):
        X = X.to_frame()
    elif hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list):  # numpy would turn every number into text beside one word
            X = np.array(X, dtype=object if np.asarray(X).dtype.kind in "US" else None)
        return check_array(X, accept_sparse and "csr", dtype=None, ensure_all_finite=False)
    if 0 in X.shape:
        raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs at least one of each.")
    if X.columns.has_duplicates:
        raise ValueError(f"X has more than one column named {X.columns[X.columns.duplicated()][0]!r}. Rename one.")
    return X


def match_columns(X: TableLike, columns: pd.Index | None, width: int, owner: str) -> Table:
    """X with the columns seen in `fit`, in the same order."""
    X = as_table(X, accept_sparse=columns is None)
    if columns is not None and isinstance(X, pd.DataFrame):
        if X.columns.equals(columns):
            return X
        missing = [name for name in columns if name not in X.columns]
        if missing:
            raise ValueError(f"X lacks columns that the model was fitted with: {', '.join(map(repr, missing))}.")
        return X[columns]
    if X.shape[1] != width:
        raise ValueError(f"X has {X.shape[1]} features, but {owner} is expecting {width} features as input.")
    if columns is None:
        return X if sparse.issparse(X) else np.asarray(X)
    return pd.DataFrame(X, columns=columns, copy=False).infer_objects()


def match_rows(values: TableLike, X: Table, name: str) -> Array | pd.Series | pd.DataFrame:
    """`values` in the order of X's rows. Where both have labels, the labels decide."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
        if values.ndim == 0:
            raise ValueError(f"{name} must have a value for each of the {X.shape[0]} rows, not the one value {values}.")
    if len(values) != X.shape[0]:
        raise ValueError(f"{name} has {len(values)} rows, but X has {X.shape[0]}.")
    if isinstance(values, np.ndarray) or not isinstance(X, pd.DataFrame) or values.index.equals(X.index):
        return values
    if is_permuting():
        return values.set_axis(X.index)
    if values.index.is_unique and X.index.is_unique and X.index.isin(values.index).all():
        return values.loc[X.index]
    raise ValueError(
        f"The index of {name} differs from the index of X, and their labels cannot be matched one to one. "
        "Give both the same index, or use .to_numpy() to match rows by position."
    )


def as_numbers(values: TableLike, X: Table, name: str) -> Array:
    """Finite floats with a row for each row of X and one column or more."""
    values = match_rows(values, X, name)
    if values.ndim > 2 or values.size == 0:
        raise ValueError(f"{name} has shape {values.shape}; it needs a row for each row of X and a column per target.")
    kinds = {dtype.kind for dtype in (values.dtypes if isinstance(values, pd.DataFrame) else [values.dtype])}
    if kinds & set("cmM"):
        raise ValueError(f"{name} must hold real numbers. Complex data not supported, nor dates.")
    try:
        if isinstance(values, np.ndarray):
            numbers = values.astype(float, copy=False)
        else:
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    numbers = numbers.reshape(X.shape[0], -1)
    require_finite(numbers, X, f"{name} is blank (NaN) or infinite", "Drop or fill those rows.")
    return numbers


def require_finite(values: Array, X: Table, problem: str, advice: str) -> None:
    """Raise a ValueError that names the first row in which `values` is not finite."""
    refuse_rows(~np.isfinite(values), X, problem, advice)


def refuse_rows(is_bad: Array, X: Table, problem: str, advice: str) -> None:
    """Raise a ValueError that names the first row in which `is_bad` holds, if there is one."""
    if not is_bad.any():
        return
    bad = np.flatnonzero(is_bad.reshape(len(is_bad), -1).any(axis=1))
    label = X.index[bad[0]] if isinstance(X, pd.DataFrame) else bad[0]
    others = f" and {len(bad) - 1:,} more" if len(bad) > 1 else ""
    error = BadRows(f"{problem} in row {label}{others}. {advice}")
    error.rows, error.problem = bad, problem
    raise error


def column_position(X: Table, column: ColumnName, role: str) -> int:
    """Where a column stands, given its name or else its position."""
    if isinstance(X, pd.DataFrame) and isinstance(column, Hashable) and column in X.columns:
        return int(X.columns.get_loc(column))
    if isinstance(column, int | np.integer) and not isinstance(column, bool) and -X.shape[1] <= column < X.shape[1]:
        return int(column) % X.shape[1]
    if not isinstance(column, Hashable):
        raise ValueError(f"{role} takes the name of a column of X, not a {type(column).__name__}. Add it to X first.")
    raise unknown(f"{role} column", column, X.columns if isinstance(X, pd.DataFrame) else range(X.shape[1]))


def column_name(X: Table, position: int) -> ColumnName:
    return X.columns[position] if isinstance(X, pd.DataFrame) else position


def column_at(X: Table, position: int) -> pd.Series | Array:
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, position]
    return X[:, position] if isinstance(X, np.ndarray) else X[:, [position]].toarray()[:, 0]


def columns_at(X: Table, positions: Array) -> Table:
    return X.iloc[:, positions] if isinstance(X, pd.DataFrame) else X[:, positions]


def as_targets(y: TableLike, X: Table, names: Sequence[ColumnName] | None = None) -> Array:
    """y as a matrix with a column per target, in the order of `names` where it has those columns."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if names is not None and isinstance(y, pd.DataFrame) and y.columns.is_unique and set(y.columns) == set(names):
        y = y[list(names)]
    return as_numbers(y, X, "y")


def target_names(y: TableLike, n_targets: int) -> list[ColumnName]:
    if isinstance(y, pd.DataFrame):
        return list(y.columns)
    return [y.name] if isinstance(y, pd.Series) and y.name is not None else list(range(n_targets))


def as_weights(sample_weight: TableLike | None, X: Table) -> Array | None:
    if sample_weight is None:
        return None
    weight = as_numbers(sample_weight, X, "sample_weight")
    if weight.shape[1] != 1:
        raise ValueError(f"sample_weight has shape {weight.shape}; it needs one number for each row.")
    refuse_rows(weight < 0, X, "sample_weight is negative", "Use weights of 0 or more.")
    if not weight.any():
        raise ValueError("All sample weights are zero; at least one must be above zero.")
    return weight[:, 0]
