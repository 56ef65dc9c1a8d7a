"""Weighted quantiles and Huber means, in time linear in the number of values. An empty array stands for all ones."""

import math

import numpy as np

from boostlab.learners.histogram.compiler import part, summing_part
from boostlab.learners.histogram.layout import MOST_PIVOTS, SLACK, Flag
from boostlab.learners.histogram.roots import make_root_finder


@summing_part
def select(
    values: np.ndarray, masses: np.ndarray, goal: float, total: float, scratch: np.ndarray
) -> tuple[float, float]:
    """The first and last value at which the cumulative mass stands at `goal`. The arrays are overwritten.

    Each round takes two pivots from a sample, so that they closely bracket the answer, and keeps the values between
    them (Floyd and Rivest, 1975).
    """
    n, weighted, slack = len(values), len(masses) > 0, SLACK * total
    goal = min(goal, total) - slack
    ceiling = np.inf
    missed: Flag = np.bool_(False)
    while True:
        low, high = _pivots(values, masses, n, goal / total, missed, scratch)
        under_low, to_low, under_high, to_high = _masses_below(values, masses, n, low, high)
        missed = goal <= under_low or goal > to_high
        if goal <= under_low:
            found, reached, above, below, total = low, to_low, -np.inf, low, under_low
        elif goal > to_high:
            found, reached, above, below, goal, total = high, 0.0, high, np.inf, goal - to_high, total - to_high
        elif to_low < goal <= under_high:
            found, reached, above, below, goal, total = high, 0.0, low, high, goal - to_low, under_high - to_low
        else:
            found, reached = (low, to_low) if goal <= to_low else (high, to_high)
            break
        kept = 0
        for i in range(n):
            value = values[i]
            values[np.uint64(kept)] = value
            if weighted:
                masses[np.uint64(kept)] = masses[i]
            kept += (value > above) & (value < below)
        if kept == 0:  # only rounding, or a goal of 0, leads past the end
            return found, found
        n, ceiling = kept, min(ceiling, below)
    if reached >= goal + 2 * slack:
        return found, found
    for i in range(n):
        ceiling = min(ceiling, values[i] if values[i] > found else np.inf)
    return found, ceiling if ceiling < np.inf else found


@summing_part
def _pivots(
    values: np.ndarray, masses: np.ndarray, n: int, level: float, missed: Flag, scratch: np.ndarray
) -> tuple[float, float]:
    """After a miss, the sample may be misleading; its median by count at least halves the work."""
    size = n if n <= 16 else min(int(math.sqrt(n)) // 8 * 8 + 8, MOST_PIVOTS)
    sample, weights, stride, total = scratch, scratch[MOST_PIVOTS:], n // size, 0.0
    even = len(masses) == 0 or (missed and size < n)
    for i in range(size):
        sample[i] = values[np.uint64(i * stride)]
        weights[i] = 1.0 if even else masses[np.uint64(i * stride)]
        total += weights[i]
    margin = 0.0
    if size < n and missed and len(masses):
        level = 0.5
    elif size < n:
        margin = 1.7 * math.sqrt(abs(level * (1 - level)) / size) + 1 / size
    low, high, least, most = -np.inf, np.inf, np.inf, -np.inf
    for i in range(size):
        value, under = sample[i], 0.0
        for j in range(size):
            under += weights[j] if sample[j] < value else 0.0
        low = max(low, value if under < (level - margin) * total else -np.inf)
        high = min(high, value if under >= (level + margin) * total else np.inf)
        least, most = min(least, value), max(most, value)
    return max(low, least), min(high, most)


@summing_part
def _masses_below(
    values: np.ndarray, masses: np.ndarray, n: int, low: float, high: float
) -> tuple[float, float, float, float]:
    under_low = to_low = under_high = to_high = 0.0
    for i in range(n):
        value, mass = values[i], masses[i] if len(masses) else 1.0
        under_low += mass if value < low else 0.0
        to_low += mass if value <= low else 0.0
        under_high += mass if value < high else 0.0
        to_high += mass if value <= high else 0.0
    return under_low, to_low, under_high, to_high


@summing_part
def _clipped_sums(
    d: np.ndarray, h: np.ndarray, weights: np.ndarray, c: float, limit: float
) -> tuple[float, float, float]:
    pull = stiffness = full_stiffness = 0.0
    for i in range(len(d)):
        slope = h[i] if len(h) else 1.0
        rest, weighted = d[i] - c * slope, slope * weights[i] if len(weights) else slope
        pull += weighted * min(max(rest, -limit), limit)
        stiffness += weighted * slope if abs(rest) <= limit else 0.0
        full_stiffness += weighted * slope
    return pull, stiffness, full_stiffness


clipped_root = part(make_root_finder(_clipped_sums))
