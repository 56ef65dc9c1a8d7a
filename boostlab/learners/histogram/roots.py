"""The root of the Huber loss's derivative. The same code runs in Python, and compiled for the leaves of a tree."""

import math
from collections.abc import Callable

import numpy as np


def make_root_finder(clipped_sums: Callable[..., tuple[float, float, float]]) -> Callable[..., float]:
    """A function that gives the c minimising ``sum(weight * huber(d - c h)) + penalty |c|``.

    ``clipped_sums(d, h, weight, c, limit)`` gives the sum of ``weight * h * clip(d - c h)``, the rate at which that
    falls with c, and the rate if nothing were clipped.
    """

    def find_root(d: np.ndarray, h: np.ndarray, weight: np.ndarray | None, limit: float, penalty: float) -> float:
        pull, stiffness, full_stiffness = clipped_sums(d, h, weight, 0.0, limit)
        side, descent = math.copysign(1.0, pull), abs(pull) - penalty
        # Outliers that pull equally both ways leave a flat stretch, along which rounding must not push.
        noise = 0.0 if stiffness else 1e-13 * limit * math.sqrt(full_stiffness)
        tolerance = 1e-13 * abs(pull)
        # The derivative is piecewise linear, so Newton's method ends on its root. A bracket keeps it from cycling.
        size, low, high = 0.0, 0.0, math.inf if descent > noise else 0.0
        while abs(descent) > tolerance and low < high * (1 - 1e-15):
            size = size + descent / stiffness if stiffness else math.inf
            if not low < size < high:
                size = (low + high) / 2 if high < math.inf else max(2 * low, descent / full_stiffness)
            pull, stiffness, _ = clipped_sums(d, h, weight, side * size, limit)
            descent = side * pull - penalty
            low, high = (size, high) if descent > 0 else (low, size)
        return side * size

    return find_root
