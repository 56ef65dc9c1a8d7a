"""The sums behind the losses. They give the same result for any number of threads.

Long arrays go to compiled kernels. Short ones stay in numpy, so that a small fit with no tree never loads numba.
Nor does one of any size with squared error.
"""

import math

import numpy as np

from boostlab.aliases import Array
from boostlab.learners.histogram.layout import EQUAL_WEIGHTS, MOST_PIVOTS, SHARD, SLACK
from boostlab.learners.histogram.roots import make_root_finder

LONG = 512
ONE_THREAD = 8192  # BLAS multiplies shorter vectors on one thread


def dot(a: Array, b: Array) -> float:
    """BLAS would split a long product between its threads, and round it differently for each number of them."""
    return float(np.vdot(a, b) if len(a) < ONE_THREAD else np.einsum("i,i", a, b))


def mean(values: Array, weight: Array | None) -> float:
    return (
        float(np.add.reduce(values, axis=None)) / len(values)
        if weight is None
        else dot(values, weight) / float(weight.sum())
    )


def root_mean_square(values: Array, weight: Array | None) -> float:
    """For weights of mean 1, and values so large or small that their squares are not floats."""
    square = dot(values if weight is None else weight * values, values) / len(values)
    if 1e-280 < square < math.inf or not 0 < (largest := float(np.abs(values).max())) < math.inf:
        return math.sqrt(square)
    return largest * root_mean_square(values / largest, weight)


def mean_size(values: Array, weight: Array | None = None) -> float:
    """The mean absolute value, for weights of mean 1. Taken in pieces, its temporary array stays in the cache."""
    if len(values) < LONG:
        return mean(np.abs(values), weight)
    total = 0.0
    for start in range(0, len(values), SHARD):
        sizes = np.abs(values[start : start + SHARD])
        total += float(np.einsum("i->", sizes)) if weight is None else dot(sizes, weight[start : start + SHARD])
    return total / len(values)


def crossing(values: Array, mass: Array | None, goal: float, total: float) -> tuple[float, float]:
    """The first and last value at which the cumulative mass stands at `goal`; they differ on a flat stretch.

    `total` is the sum of the masses, which are all 1 if None. Both arrays are overwritten.
    """
    if len(values) >= (16 * LONG if mass is None else LONG):  # without masses, numpy can select too
        from boostlab.learners.histogram import sums

        return sums.crossing(values, EQUAL_WEIGHTS if mass is None else mass, goal, total, np.empty(2 * MOST_PIVOTS))
    goals, last = (goal - SLACK * total, goal + SLACK * total), len(values) - 1
    if mass is None:
        low, high = min(int(max(goals[0], 0.0)), last), min(int(goals[1]), last)
        values.partition(high)
        return float(values[high if low == high else values[:high].argmax()]), float(values[high])
    order = values.argsort()
    low, high = mass[order].cumsum().searchsorted(goals).tolist()
    return float(values[order[min(low, last)]]), float(values[order[min(high, last)]])


def kinks(d: Array, h: Array, weight: Array | None, extra: float) -> tuple[Array, Array, float, float]:
    """The ratios d / h and their masses |weight h|, then 0 with the mass `extra`; the sums of |weight h| and weight h.

    Where h is 0 the ratio is taken as 0, and it has no mass.
    """
    ratios, masses = np.empty(len(d) + 1), np.empty(len(d) + 1)
    ratios[-1], masses[-1] = 0.0, extra
    if len(d) >= LONG:
        from boostlab.learners.histogram import sums

        total, signed = sums.fill_kinks(*_for_kernels(d, h, weight), ratios, masses)
        return ratios, masses, total, signed
    weighted = h if weight is None else weight * h
    np.divide(d, h if np.count_nonzero(h) == len(h) else np.where(h, h, np.inf), out=ratios[:-1])
    return ratios, masses, float(np.abs(weighted, out=masses[:-1]).sum()), float(weighted.sum())


def clipped_root(d: Array, h: Array, weight: Array | None, limit: float, penalty: float) -> float:
    """The c that minimises ``sum(weight * huber(d - c h)) + penalty |c|``, where `limit` is Huber's threshold."""
    if len(d) < LONG:
        return _short_root(d, h, weight, limit, penalty)
    from boostlab.learners.histogram import sums

    return sums.root(*_for_kernels(d, h, weight), limit, penalty)


def _clipped_sums(d: Array, h: Array, weight: Array | None, c: float, limit: float) -> tuple[float, float, float]:
    rest, weighted = d - c * h if c else d, h if weight is None else weight * h
    clipped = clip(rest, limit)
    unclipped = math.nan if c else dot(weighted, h)  # the root finder reads it at the start only
    return dot(weighted, clipped), dot(weighted, h * (clipped == rest)), unclipped


_short_root = make_root_finder(_clipped_sums)


def _for_kernels(d: Array, h: Array, weight: Array | None) -> tuple[Array, Array, Array]:
    return _writable(d), _writable(h), EQUAL_WEIGHTS if weight is None else _writable(weight)


def _writable(values: Array) -> Array:
    return values if values.flags.carray and values.dtype == float else np.array(values, float)


def clip(values: Array, limit: float) -> Array:
    """np.clip makes one pass, but spends microseconds on its arguments."""
    if values.size >= ONE_THREAD:
        return np.clip(values, -limit, limit)
    return np.maximum(np.minimum(values, limit), -limit)
