"""The kernels that cut columns into bins and give each cell its code."""

import numpy as np
from numba import int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel
from boostlab.learners.histogram.layout import CHUNK


@kernel(array("f8"), array("f8"), int64, FLOATS, FLOATS)
def find_bins(
    values: np.ndarray, weights: np.ndarray, max_bins: int, lows: np.ndarray, highs: np.ndarray
) -> tuple[int, bool]:
    """Write where each bin begins and ends, from code 1. Return how many there are, and whether each is one value.

    `values` is sorted, so its blanks are last. `weights` is empty if they are all equal.
    """
    n, weighted = len(values), len(weights) > 0
    while n and values[n - 1] != values[n - 1]:
        n -= 1
    distinct, remaining = min(n, 1), np.float64(0 if weighted else n)
    for i in range(1, n):
        distinct += values[np.uint64(i)] != values[np.uint64(i - 1)]
    for i in range(n if weighted else 0):
        remaining += weights[i]
    exact = distinct <= max_bins

    code, held, i = 1, 0.0, 0
    share = remaining / max_bins * (1 - 1e-9)
    while i < n:
        value, mass = values[i], 0.0
        while i < n and values[i] == value:
            mass += weights[i] if weighted else 1.0
            i += 1
        # A bin closes when it has its share of what remains, or before a value that would fill one alone.
        if held and code < max_bins and (held >= share or mass >= share or distinct <= max_bins - code):
            if not exact:
                middle = highs[code] / 2 + value / 2
                highs[code] = middle if highs[code] <= middle < value else highs[code]
            remaining -= held
            share = remaining / (max_bins - code) * (1 - 1e-9)
            code, held = code + 1, 0.0
        if not held:
            lows[code] = value if exact else highs[code - 1]
        highs[code] = value
        held += mass
        distinct -= 1
    highs[code] = np.inf
    return code, exact


@kernel(array("f8", 2, layout="A"), array("f8", 2), array("u1", written=True), FLOATS)
def encode(X: np.ndarray, highs: np.ndarray, codes: np.ndarray, scratch: np.ndarray) -> None:
    """Give each cell of one block the code of the first bin that ends at or above it."""
    width = X.shape[1]
    for first in range(0, len(X), CHUNK):
        n = min(CHUNK, len(X) - first)
        for lane in range(width):
            ends, out = highs[lane], codes[first * width + lane :]
            for i in range(n):
                scratch[i] = X[np.uint64(first + i), lane]
            for i in range(n):
                value, code = scratch[i], np.uint64(0)
                for level in range(8):  # a binary search with no branch; a blank fails every test and stays at 0
                    step = np.uint64(128 >> level)
                    code += step * np.uint64(ends[code + step - np.uint64(1)] < value)
                out[np.uint64(i * width)] = code
