"""The columns of X, as a formula reads them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Table
from boostlab.formula.expression import CONSTANTS, Expression
from boostlab.formula.operations import Value
from boostlab.names import unknown

_NO_NAMES = "X is an array without names. If a scaler before the booster removed them, use transformer= instead."


def column_positions(X: Table) -> dict[str, int]:
    """Each column's position, by the name that a formula calls it."""
    labels = X.columns if isinstance(X, pd.DataFrame) else range(X.shape[1])
    return {label if isinstance(label, str) else f"x{label}": i for i, label in enumerate(labels)}


def read_columns(expression: Expression, X: Table, constants: Collection[str]) -> dict[str, Value]:
    """The value of every name in the formula that is not among the constants to fit."""
    positions = column_positions(X)
    values: dict[str, Value] = {}
    for name in expression.names:
        if name in constants and name in positions:
            raise ValueError(f"{name!r} is both a column and a constant to fit. Rename the constant.")
        if name in positions:
            values[name] = read_numbers(X, positions[name], name)
        elif name in CONSTANTS and name not in constants:
            values[name] = np.float64(CONSTANTS[name])
        elif name not in constants:
            error = unknown("column", name, [*positions, *constants])
            raise error if isinstance(X, pd.DataFrame) else ValueError(f"{error} {_NO_NAMES}")
    return values


def read_numbers(X: Table, position: int, name: str) -> Array:
    column = X.iloc[:, position] if isinstance(X, pd.DataFrame) else pd.Series(X[:, position])
    try:
        if column.dtype.kind not in "mM":
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError):
        pass
    raise ValueError(f"The formula needs numbers, but the column {name!r} holds text or dates.")
