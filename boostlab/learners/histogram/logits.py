"""The shift of each leaf's log odds that raises the sum of its probabilities by a given amount."""

import math

from boostlab.learners.histogram.compiler import part, summing_part, task
from boostlab.learners.histogram.grouping import group, stretch
from boostlab.learners.histogram.intrinsics import centres_at, grouped_at
from boostlab.learners.histogram.layout import Job

CLOSE = 3e-5  # Halley's method cubes the error, so a step this short lands within rounding of the root
MOST_STEPS = 60  # enough for halving alone


@summing_part
def _rise(job: Job, start: int, stop: int, shift: float) -> tuple[float, float, float]:
    """How far the sum rises under this shift, and the first two derivatives of that."""
    chances, weights, growth = grouped_at(job, 0), grouped_at(job, job.n_rows), math.expm1(shift)
    rise = slope = bend = 0.0
    for i in range(start, stop):
        p = chances[i]
        shrink = 1 / (1 + p * growth)
        term = (weights[i] if job.n_planes == 2 else 1.0) * p * (1 - p) * shrink
        rise += term
        slope += term * shrink
        bend += term * shrink * (1 - p) * shrink
    return rise * growth, slope * (1 + growth), (2 * bend - slope) * (1 + growth)


@part
def _solve(job: Job, start: int, stop: int, goal: float, limit: float) -> float:
    """Halley's method within a bracket. The limit is tried when a step would pass it, and taken if it falls short."""
    side, size, low, high = math.copysign(1.0, goal), 0.0, 0.0, math.inf
    for _ in range(MOST_STEPS):
        rise, slope, bend = _rise(job, start, stop, side * size)
        lack = side * (goal - rise)
        if lack == 0 or (lack > 0 and size == limit):
            break
        low, high = (size, high) if lack > 0 else (low, size)
        step = lack / (slope + side * bend * lack / (2 * slope))
        is_inside = low <= size + step <= min(high, limit)
        size = size + step if is_inside else min((low + high) / 2, limit)
        if is_inside and abs(step) < CLOSE:
            break
    return side * size


@task
def shift_leaves(job: Job, worker: int) -> None:
    """Replace the amount in `centres` with the shift, of at most `job.first`, for each of this worker's leaves."""
    group(job, worker)
    for i in range(job.n_nodes):
        start, stop = stretch(job, i, worker)
        if stop >= 0:
            centres_at(job, 0)[i] = _solve(job, start, stop, centres_at(job, 0)[i], job.first)
