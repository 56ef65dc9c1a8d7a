"""Checking the targets, weights, error bars and exposure that a formula is fitted to."""

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Table, TableLike
from boostlab.formula.objective import Objective
from boostlab.inputs import as_numbers, as_targets, as_weights, require_finite
from boostlab.loss.base import Loss
from boostlab.loss.links import LOG


def checked_objective(
    X: Table,
    y: TableLike,
    loss: Loss,
    sample_weight: TableLike | None = None,
    sigma: TableLike | None = None,
    exposure: TableLike | None = None,
) -> tuple[Objective, Array]:
    """The loss over the rows whose weight is above zero, and the positions of those rows."""
    target = as_targets(y, X)
    if target.shape[1] != 1:
        raise ValueError(f"A formula is fitted to one target, but y has {target.shape[1]}.")
    if exposure is not None and loss.link is not LOG:
        raise ValueError(f"Exposure needs the poisson, gamma or tweedie loss, not {loss.name!r}.")
    problem = f"The {loss.name} loss cannot take the value of y"
    require_finite(np.where(loss.outside(target), np.nan, 0), X, problem, "Correct it, or choose another loss.")
    weight = as_weights(sample_weight, X)
    weight = (1.0 if weight is None else weight) / _positive(sigma, X, "sigma") ** 2
    rows = np.flatnonzero(weight)
    return Objective(loss.near(target[:, 0]), target[:, 0], weight, _positive(exposure, X, "exposure")).take(rows), rows


def take_rows(X: Table, rows: Array) -> Table:
    if len(rows) == len(X):
        return X
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _positive(values: TableLike | None, X: Table, name: str) -> Array:
    """A number above zero for each row. One number stands for all rows, and none for 1."""
    if values is None:
        return np.ones(len(X))
    numbers = as_numbers(np.full(len(X), values) if np.ndim(values) == 0 else values, X, name)
    if numbers.shape[1] != 1:
        raise ValueError(f"{name} has shape {numbers.shape}; it needs one number for each row.")
    require_finite(np.where(numbers > 0, 0, np.nan), X, f"{name} is not above zero", "Drop or correct those rows.")
    return numbers[:, 0]
