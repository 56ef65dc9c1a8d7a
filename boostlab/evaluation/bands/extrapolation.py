"""How far what the base misses may move beyond the range of the training rows."""

from itertools import islice

import numpy as np

from boostlab.aliases import Array
from boostlab.evaluation.batches import Batch, Booster, Target, assign_folds

TREES = Booster(depth=3, leaf_rows=3, rate=0.2, n_batches=8)
N_FOLDS = 3
STEPS, PROBES = 8, 64  # a column's range is crossed in so many steps, by so many rows
LAGS = np.linspace(0, 1, STEPS + 1)
MARGIN, STEEPENING = 1.5, 3.0  # at d ranges out, allow MARGIN + STEEPENING * d times the change seen over d within


class Extrapolation:
    """No row says what happens beyond a column's range, so the miss may change there as it does within, and then more.

    Trees that are fitted to the miss show how much that is. A column along which it is flat adds nothing.
    """

    def __init__(self, X: Array, pairs: list[tuple[Array, Array]]) -> None:
        self.low, self.high = X.min(axis=0), X.max(axis=0)
        self.span = np.where(self.high > self.low, self.high - self.low, 1.0)
        # Ordered and range folds test rows beyond their training rows, so their errors already hold that much.
        beyond = [_beyond(X[test], X[train].min(axis=0), X[train].max(axis=0)) for train, test in pairs]
        self.tested = np.quantile(np.concatenate(beyond, axis=1), 0.8, axis=1) / self.span
        self.changes: dict[int, Array] = {}  # by column: for its low and its high end, the change over each of LAGS

    def fit(self, X: Array, miss: Target, clusters: Array, seed: int) -> None:
        """The rows come in random order."""
        if len(np.unique(clusters)) < N_FOLDS:
            return
        count, _ = TREES.cross_validate(X, miss, assign_folds(clusters, N_FOLDS, seed), seed)
        batches = list(islice(TREES.fit(X, miss, seed), count))
        for j in np.flatnonzero(sum(batch.gains() for batch in batches)).tolist():
            profiles = self._profiles(batches, X[:PROBES], j)
            self.changes[j] = np.array([_changes(profiles), _changes(profiles[::-1])])

    def _profiles(self, batches: list[Batch], probes: Array, j: int) -> Array:
        """The miss of each probe, a column for each, as its feature j crosses the range."""
        moved = np.tile(probes, (len(LAGS), 1))
        moved[:, j] = np.repeat(self.low[j] + LAGS * self.span[j], len(probes))
        return np.reshape(sum(batch.predict(moved) for batch in batches), (len(LAGS), -1))

    def allowance(self, X: Array) -> Array:
        """For a 90% band. It is 0 within the range."""
        total = np.zeros(len(X))
        for j, ends in self.changes.items():
            distances = _beyond(X[:, j], self.low[j], self.high[j]) / self.span[j]
            for distance, tested, changes in zip(distances, self.tested[:, j], ends, strict=True):
                change = np.interp(distance, LAGS, changes) - np.interp(tested, LAGS, changes)
                total += np.maximum(change, 0) * (MARGIN + STEEPENING * distance)
        return total


def _beyond(X: Array, low: Array, high: Array) -> Array:
    return np.maximum([low - X, X - high], 0)


def _changes(profiles: Array) -> Array:
    """For each lag, the typical change: from the first step on, or from any step, whichever is larger."""
    sizes = [0.0]
    for lag in range(1, len(profiles)):
        squares = np.mean((profiles[lag:] - profiles[:-lag]) ** 2, axis=1)
        sizes.append(np.sqrt(max(squares[0], squares.mean())))
    return np.maximum.accumulate(sizes)
