"""The covariance: a smooth part, a rough part and a linear part, whose size may vary from place to place."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from boostlab.aliases import Array

CONSTANT = 0.3  # the variance of the offset, for residuals of unit size
DRIFT = 0.25  # how far the logarithm of the local size is expected to move across the table
RELEVANCE = 1.7  # the prior's deviation for the logarithm of one column's weight
KNOTS = 1000


class Points(NamedTuple):
    """Rows in two standardised views. The ranks are blind to skew and to outliers."""

    values: Array
    ranks: Array

    def take(self, rows: Array | slice) -> "Points":
        return Points(self.values[rows], self.ranks[rows])


class Views:
    """Turns rows into `Points`."""

    def __init__(self, X: Array) -> None:
        self.centre, self.size = X.mean(axis=0), X.std(axis=0)
        self.size[self.size == 0] = 1.0
        span = np.ptp(X, axis=0)
        self.low, self.high = X.min(axis=0) - span, X.max(axis=0) + span
        self.knots = [_rank_knots(column) for column in X.T]

    def __call__(self, X: Array) -> Points:
        ranks = np.column_stack([np.interp(column, *knots) for column, knots in zip(X.T, self.knots, strict=True)])
        return Points((np.clip(X, self.low, self.high) - self.centre) / self.size, ranks)


def _rank_knots(column: Array) -> tuple[Array, Array]:
    values, counts = np.unique(column, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2 - len(column) / 2
    ranks /= np.sqrt(np.average(ranks**2, weights=counts)) or 1.0
    kept = np.linspace(0, len(values) - 1, min(len(values), KNOTS)).round().astype(int)
    return values[kept], ranks[kept]


@dataclass(frozen=True)
class Covariance:
    """Variances, and a number per column for each of the rest.

    The smooth part is a Matérn 5/2 kernel on the values. The rough part is exp(-Manhattan distance) on the ranks,
    which holds steps and sums of one-column effects. `group` is the variance shared by the rows of one group.
    """

    smooth: float
    rough: float
    linear: float
    noise: float
    group: float
    smooth_weights: Array
    rough_weights: Array
    size_slopes: Array
    noise_slopes: Array

    @staticmethod
    def prior(n_columns: int) -> tuple[Array, Array]:
        """The mean and deviation of a normal prior on the parameters, in the order that `from_parameters` reads."""
        mean = np.r_[-1, -1, -2, -1.5, -2, -0.5, -1, np.zeros(4 * n_columns)]
        return mean, np.r_[np.full(7, 2.0), np.ones(4 * n_columns)]

    @staticmethod
    def smoother(parameters: Array) -> Array:
        """The parameters with nearly all the variance in the smooth part."""
        return np.r_[0.0, -4.0, parameters[2:]]

    @classmethod
    def from_parameters(cls, parameters: Array) -> Self:
        smooth, rough, linear, noise, group, *decay_rates = np.exp(parameters[:7])
        by_column = parameters[7:].reshape(4, -1)
        n_columns = by_column.shape[1]
        weights = np.array(decay_rates)[:, None] * np.exp(RELEVANCE * by_column[:2]) / n_columns
        return cls(smooth, rough, linear / n_columns, noise, group, *weights, *by_column[2:] * DRIFT / n_columns**0.5)

    @staticmethod
    def to_gradient(variances: Array, by_column: Array) -> Array:
        """The gradient in the parameters, from that in the fields: the slopes, and the logarithms of the rest."""
        slopes = by_column[2:] * DRIFT / by_column.shape[1] ** 0.5
        return np.r_[variances, by_column[:2].sum(axis=1), RELEVANCE * by_column[:2].ravel(), slopes.ravel()]

    def size(self, points: Points) -> Array:
        return np.exp(points.ranks @ self.size_slopes)

    def noise_size(self, points: Points) -> Array:
        """The noise's deviation, as a multiple of `size`."""
        return np.sqrt(self.noise) * np.exp(points.ranks @ self.noise_slopes)

    def nearness(self, points: Points) -> Array:
        """Coordinates in which near rows are the most alike."""
        return points.ranks * np.sqrt(self.smooth * self.smooth_weights + self.rough * self.rough_weights**2)

    def smooth_part(self, a: Points, b: Points) -> tuple[Array, Array]:
        """The part, and -6/5 of its derivative in the weighted squared distance."""
        root = np.sqrt(5 * self.smooth_weights)
        left, right = a.values * root, b.values * root
        square = (-2 * left) @ right.T
        square += (left * left).sum(axis=1)[:, None]
        square += (right * right).sum(axis=1)
        slope = np.sqrt(np.abs(square, out=square))
        decay = np.exp(np.log(self.smooth) - slope)
        slope += 1
        slope *= decay
        square *= decay
        square /= 3
        square += slope
        return square, slope

    def rough_part(self, a: Points, b: Points) -> Array:
        distance = cdist(a.ranks * self.rough_weights, b.ranks * self.rough_weights, "cityblock")
        return np.exp(np.subtract(np.log(self.rough), distance, out=distance), out=distance)

    def between(self, a: Points, b: Points) -> Array:
        """The signal's covariance, before each row's `size` is applied."""
        out = np.empty((len(a.values), len(b.values)))
        step = max(16, 2**16 // len(b.values))  # the working arrays stay in the processor's cache
        for start in range(0, len(out), step):
            rows = slice(start, start + step)
            part = a.take(rows)
            np.add(self.smooth_part(part, b)[0], self.rough_part(part, b), out=out[rows])
            out[rows] += (self.linear * part.values) @ b.values.T + CONSTANT
        return out
