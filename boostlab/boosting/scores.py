"""The score table."""

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.loss.sums import dot

METRICS = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE", "r2": "R²", "ev": "Explained variance"}


def spread(y: Array, weight: Array | None = None) -> float:
    """The variance of y."""
    return float(np.average((y - np.average(y, weights=weight)) ** 2, weights=weight))


def residual_scores(d: Array, variance: float, weight: Array | None = None) -> Array:
    """The five `METRICS` for one target's residuals, given the variance of its y."""
    weighted, total = (d, len(d)) if weight is None else (weight * d, weight.sum())
    mae, mse, bias = np.abs(weighted).sum() / total, dot(weighted, d) / total, weighted.sum() / total
    # As in scikit-learn, a constant y scores 1 for a perfect fit and 0 otherwise.
    explained = [1 - left / variance if variance else float(left <= 0) for left in (mse, mse - bias**2)]
    return np.array([mae, mse, np.sqrt(mse), *explained])


def score_table(
    Y: Array, prediction: Array, weight: Array | None = None, index: list[int] | None = None
) -> pd.DataFrame:
    """A row of `METRICS` for each column of Y.

    >>> score_table(np.array([[1.0], [3.0]]), np.array([[1.0], [2.0]])).round(2)
       mae  mse  rmse   r2    ev
    0  0.5  0.5  0.71  0.5  0.75
    """
    rows = [residual_scores(y - f, spread(y, weight), weight) for y, f in zip(Y.T, prediction.T, strict=True)]
    return pd.DataFrame(rows, index=index, columns=list(METRICS))
