"""The kernels that cut columns into bins and give each cell its code."""

from typing import Any

import numpy as np
from numba import int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel
from boostlab.learners.histogram.layout import CHUNK, LANES


@kernel(array("f8"), array("f8"), int64, FLOATS, FLOATS)
def find_bins(values: Any, weights: Any, max_bins: int, lows: Any, highs: Any) -> tuple[int, bool]:
    """Write where each bin begins and ends, from code 1. Return how many there are, and whether each is one value.

    `values` is sorted and has no blanks. `weights` is empty if they are all equal.
    """
    n, weighted = len(values), len(weights) > 0
    distinct, remaining = min(n, 1), np.float64(0 if weighted else n)
    for i in range(1, n):
        distinct += values[np.uint64(i)] != values[np.uint64(i - 1)]
    for i in range(len(weights)):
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


@kernel(array("f8", 2, layout="A"), array("f8", 2), array("u1", written=True), FLOATS, int64, int64)
def encode(X: Any, highs: Any, codes: Any, scratch: Any, start: int, stop: int) -> None:
    """Give each cell of these rows the code of the first bin that ends at or above it."""
    for first in range(start, stop, CHUNK):
        n = min(CHUNK, stop - first)
        for feature in range(X.shape[1]):
            lane = feature % LANES
            width = min(LANES, X.shape[1] - (feature - lane))
            ends, out = highs[feature], codes[(feature - lane) * len(X) + first * width + lane :]
            for i in range(n):
                scratch[i] = X[np.uint64(first + i), feature]
            for i in range(n):
                value, code = scratch[i], np.uint64(0)
                for level in range(8):  # a binary search with no branch; a blank fails every test and stays at 0
                    step = np.uint64(128 >> level)
                    code += step * np.uint64(ends[code + step - np.uint64(1)] < value)
                out[np.uint64(i * width)] = code
