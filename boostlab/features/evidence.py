"""What an encoder may learn from: what the base misses in each training row, and which rows belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from boostlab.aliases import Array, TableLike

N_FOLDS = 10
SWEEPS = 3
MOST_FACTORS = 10
ROWS_PER_LEVEL = 15  # with fewer, a factor's means would hold too much of each row's own residual
WILD = 5  # a residual is cut to this many times the distance from the median that holds nine in ten


class Units(Protocol):
    """What an encoder reads of a `Splitter`."""

    @property
    def kind(self) -> str: ...

    @property
    def units(self) -> Array: ...

    @property
    def seed(self) -> int: ...


@dataclass(frozen=True)
class Evidence:
    residuals: Array  # on the scale of the correction, with a column per target
    weights: Array  # how much each of them says
    folds: Array  # each row's fold. Folds hold whole groups, or whole stretches of time

    @classmethod
    def of(cls, y: TableLike, weight: Array | None, splitter: Units | None, curvature: Array | None) -> "Evidence":
        residuals = np.asarray(y, dtype=float).reshape(np.shape(y)[0], -1)
        if curvature is None:
            residuals, weights = _tamed(residuals), np.ones(residuals.shape)
        else:  # Newton's step: for counts, a category's mean is then observed over expected, less 1
            weights = np.maximum(curvature, 1e-9 * np.mean(curvature)).reshape(residuals.shape)
            residuals = residuals / weights
        if weight is not None:
            weights = weights * np.reshape(weight, (-1, 1))
        return cls._centred(residuals, weights, _folds(splitter, len(residuals)))

    @classmethod
    def _centred(cls, residuals: Array, weights: Array, folds: Array) -> "Evidence":
        weights = weights / weights.mean(axis=0)
        return cls(residuals - (weights * residuals).mean(axis=0), weights, folds)

    @property
    def variance(self) -> Array:
        return np.asarray((self.weights * self.residuals**2).mean(axis=0))

    def sums(self, labels: Array, n_labels: int) -> tuple[Array, Array]:
        """For each label and target, the weighted sum of the residuals, and the sum of the weights."""
        totals, weights = (
            np.column_stack([np.bincount(labels, column, n_labels) for column in values.T])
            for values in (self.weights * self.residuals, self.weights)
        )
        return totals, weights

    def means(self, labels: Array, n_labels: int) -> Array:
        """The mean residual for each label and target: NaN for a label without rows."""
        totals, weights = self.sums(labels, n_labels)
        return np.asarray(totals / np.where(weights > 0, weights, np.nan))

    def explained(self, labels: Array) -> Array:
        """For each target, the share of the variance that lies between the labels, less what chance would put there."""
        totals, weights = self.sums(labels, labels.max() + 1)
        whole = np.maximum(self.variance * len(labels), np.finfo(float).tiny)
        between = (totals**2 / np.where(weights > 0, weights, 1)).sum(axis=0) / whole
        n_labels = np.count_nonzero(weights[:, 0])
        return np.asarray(1 - (1 - between) * (len(labels) - 1) / max(len(labels) - n_labels, 1))

    def clearly_explained(self, labels: Array, errors: float) -> Array:
        """As `explained`, but 0 where that is within so many standard errors of 0."""
        n_rows, n_labels = len(labels), np.count_nonzero(np.bincount(labels))
        if not 1 < n_labels < n_rows:
            return np.zeros(self.residuals.shape[1])
        shares = self.explained(labels)
        return np.where(shares > errors * np.sqrt(2 * (n_labels - 1) / (n_rows - n_labels) / n_rows), shares, 0)

    def slopes(self, x: Array) -> "Evidence":
        """What each row says of the residuals' slope along x, which must vary."""
        x = (x - x.mean() + 1e-6)[:, None]
        weights = self.weights * x**2
        return self._centred(self.residuals / x, weights, self.folds)

    def net_of(self, factors: Sequence[Array], beside: Array) -> "Evidence":
        """Without the additive effects of other `factors`, which would be noise in the means of the labels `beside`.

        They are backfitted together with those labels, so that they take nothing that is the labels' own.
        """
        coarse = [each for each in factors if (each.max() + 1) * ROWS_PER_LEVEL <= len(each)]
        shares = np.array([self.explained(each).max() for each in coarse])
        useful = [coarse[j] for j in np.argsort(-shares)[:MOST_FACTORS] if shares[j] > 0.01 + 15 / len(beside)]
        if not useful:
            return self
        left, parts = self.residuals, np.zeros((len(useful) + 1, *self.residuals.shape))
        for _ in range(SWEEPS):
            for part, labels in zip(parts, [*useful, beside], strict=True):
                totals, weights = replace(self, residuals=left + part).sums(labels, labels.max() + 1)
                fitted = (totals / (weights + 1))[labels]
                left, part[:] = left + part - fitted, fitted
        return replace(self, residuals=left + parts[-1])

    def take(self, rows: Array) -> "Evidence":
        return Evidence(self.residuals[rows], self.weights[rows], self.folds[rows])


def binned(values: Array, n_bins: int) -> Array:
    """Each value's bin among up to `n_bins` of about equal count, from 1. Blanks are in bin 0."""
    sample = np.sort(values[:: 1 + len(values) // 5000])
    sample = sample[~np.isnan(sample)]
    edges = np.unique(sample[np.arange(1, n_bins) * len(sample) // n_bins]) if sample.size else sample
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values)).astype(np.int16)


def _tamed(residuals: Array) -> Array:
    median = np.median(residuals, axis=0)
    limit = WILD * np.quantile(np.abs(residuals - median), 0.9, axis=0)
    return np.asarray(np.where(limit > 0, np.clip(residuals, median - limit, median + limit), residuals))


def _folds(splitter: Units | None, n_rows: int) -> Array:
    units = np.arange(n_rows) if splitter is None else splitter.units
    n_units = int(units.max()) + 1
    if splitter is not None and splitter.kind in ("ordered", "range"):
        return np.asarray(units * N_FOLDS // n_units)
    return np.random.default_rng(0 if splitter is None else splitter.seed).permutation(n_units)[units] % N_FOLDS
