"""Ridge regression whose penalty is chosen by leave-one-out."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV

from boostlab.aliases import Array

PENALTIES = np.logspace(-4, 5, 19)


@dataclass(frozen=True)
class Trend:
    """A linear function of standardised columns."""

    coef_: Array
    intercept: float

    def predict(self, X: Array) -> Array:
        return X @ self.coef_ + self.intercept


def fit_trends(X: Array, Y: Array, weight: Array | None, least_penalty: float = 0.0) -> list[Trend]:
    """A trend for each column of Y.

    >>> X = np.linspace(-1, 1, 9)[:, None]
    >>> fit_trends(X, 2 * X, None)[0].coef_.round(3)
    array([2.])
    """
    means = np.average(Y, axis=0, weights=weight)
    if len(X) < 3:  # too few to leave one out
        return [Trend(np.zeros(X.shape[1]), float(mean)) for mean in means]
    ridge = RidgeCV(PENALTIES[least_penalty <= PENALTIES], alpha_per_target=True).fit(X.astype(float), Y, weight)
    slopes = ridge.coef_.reshape(len(means), -1)
    return [Trend(*each) for each in zip(slopes, np.ravel(ridge.intercept_).tolist(), strict=True)]


def fit_monotone_trends(X: Array, Y: Array, weight: Array | None, signs: Array) -> list[Trend]:
    """The same, but a column whose slope goes against its sign in `signs` is left out, and the rest are refitted."""
    trends = fit_trends(X, Y, weight)
    for j, y in enumerate(Y.T):
        is_free = np.ones(X.shape[1], dtype=bool)
        while (is_wrong := trends[j].coef_ * signs < 0).any():
            is_free &= ~is_wrong
            (trend,) = fit_trends(X * is_free, y[:, None], weight)
            trends[j] = Trend(trend.coef_ * is_free, trend.intercept)
    return trends
