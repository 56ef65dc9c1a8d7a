"""The exact line search's kernels, for long arrays."""

import numpy as np
from numba import float64

from boostlab.learners.histogram.compiler import FLOATS, kernel, summing_part
from boostlab.learners.histogram.selection import clipped_root, select


@kernel(FLOATS, FLOATS, float64, float64, FLOATS)
def crossing(
    values: np.ndarray, masses: np.ndarray, goal: float, total: float, scratch: np.ndarray
) -> tuple[float, float]:
    return select(values, masses, goal, total, scratch)


@summing_part
def _fill_kinks(
    d: np.ndarray, h: np.ndarray, weights: np.ndarray, kinks: np.ndarray, masses: np.ndarray
) -> tuple[float, float]:
    total = signed = 0.0
    for i in range(len(d)):
        weighted = h[i] * weights[i] if len(weights) else h[i]
        kinks[i], masses[i] = d[i] / h[i] if h[i] else 0.0, abs(weighted)
        total, signed = total + abs(weighted), signed + weighted
    return total, signed


@kernel(FLOATS, FLOATS, FLOATS, FLOATS, FLOATS)
def fill_kinks(
    d: np.ndarray, h: np.ndarray, weights: np.ndarray, kinks: np.ndarray, masses: np.ndarray
) -> tuple[float, float]:
    return _fill_kinks(d, h, weights, kinks, masses)


@kernel(FLOATS, FLOATS, FLOATS, float64, float64)
def root(d: np.ndarray, h: np.ndarray, weights: np.ndarray, limit: float, penalty: float) -> float:
    return clipped_root(d, h, weights, limit, penalty)
