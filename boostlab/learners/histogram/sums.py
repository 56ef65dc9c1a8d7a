"""The exact line search's two kernels, for long arrays."""

from typing import Any

from numba import float64

from boostlab.learners.histogram.compiler import FLOATS, kernel
from boostlab.learners.histogram.selection import clipped_root, select


@kernel(FLOATS, FLOATS, float64, float64, FLOATS)
def crossing(values: Any, masses: Any, goal: float, total: float, scratch: Any) -> tuple[float, float]:
    return select(values, masses, goal, total, scratch)


@kernel(FLOATS, FLOATS, FLOATS, float64, float64)
def root(d: Any, h: Any, weights: Any, limit: float, penalty: float) -> float:
    return clipped_root(d, h, weights, limit, penalty)
