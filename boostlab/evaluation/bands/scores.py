"""Quantiles of held-out errors, with allowance for having few of them, or few groups."""

import numpy as np
from scipy.special import stdtrit

from boostlab.aliases import Array


class Scores:
    """Signed errors. Those with one label in `clusters` may err together. `mirrored` counts each on both sides.

    `centred` says that each is from a level fitted to the other clusters, so it already holds that level's error.
    """

    def __init__(self, values: Array, clusters: Array, mirrored: bool = False, centred: bool = False) -> None:
        self.values = np.sort(np.r_[values, -values] if mirrored else values)
        self.n_rows, self.centred = len(values), centred
        self.n_effective, self.freedom = _effective_size(values, clusters)

    def quantile(self, level: float) -> float:
        """The value below which a new score falls with probability `level`, over all the samples one might have had."""
        n = len(self.values)
        value, middle = np.quantile(self.values, [level, 0.5], method="weibull")  # the kth of n is at k / (n + 1)
        tail = min(level, 1 - level)
        if n < 2 or tail == 0.5:
            return float(value)
        # Student's t says how much wider few groups must be than as many lone rows, and goes on past the last score.
        wanted = _student(tail, self.n_rows if self.centred else self.n_effective, self.freedom)
        seen = _student(max(tail, 1 / (n + 1)), self.n_rows, self.n_rows - 1)
        return float(middle + (value - middle) * wanted / seen)


def _student(tail: float, n: float, freedom: float) -> float:
    """How far a new normal value lies from the mean of n, in units of their root mean square about that mean."""
    n = max(n, 2.0)
    return float(stdtrit(max(freedom, 1.0), tail) * np.sqrt((n + 1) / (n - 1)))


def _effective_size(values: Array, clusters: Array) -> tuple[float, float]:
    """How many lone rows would fix the mean as well (Kish), and the variance's degrees of freedom (Satterthwaite)."""
    _, labels, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    n, n_clusters = len(values), len(sizes)
    if n_clusters in (1, n) or not np.ptp(values):
        return n, n - 1
    values = values / np.abs(values).max()
    within = np.sum((values - (np.bincount(labels, values) / sizes)[labels]) ** 2) / (n - n_clusters)
    shared = max(0.0, float(1 - within / values.var(ddof=1)))
    size = float(sizes @ sizes / n)  # of the cluster of a typical row
    freedom = 1 / (shared**2 / max(n / size - 1, 1.0) + (1 - shared**2) / (n - 1))
    return n / (1 + (size - 1) * shared), freedom
