"""The shift of each leaf's logarithm or log odds at which it expects as much as it observed.

The tree was grown on observed less expected, so a leaf's total of that is how far its expectation must rise.
"""

import math

import numpy as np
from numba import float64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel, part, summing_part, task
from boostlab.learners.histogram.grouping import group, stretch
from boostlab.learners.histogram.intrinsics import centres_at, grouped_at, masses_at, means_at
from boostlab.learners.histogram.layout import JOB, Job

CLOSE = 3e-5  # Halley's method cubes the error, so a step this short lands within rounding of the root
ROUNDING = 1e-9  # a leaf with less than this share of the events that it expects has none
MOST_STEPS = 60  # enough for halving alone


@part
def _pure_shift(goal: float, event: float, limit: float) -> float:
    """Where the exact shift is endless, one event joins both observed and expected (Laplace's rule of succession)."""
    return math.copysign(min(math.log1p(abs(goal) / event), limit), goal)


@kernel(array(JOB, written=True), FLOATS, float64, float64)
def shift_logs(jobs: np.ndarray, sums: np.ndarray, event: float, limit: float) -> None:
    """Replace each leaf's expected sum with its shift."""
    job = jobs[0]
    for i in range(job.n_nodes):
        goal = means_at(job, 0)[i] * masses_at(job, 0)[i]
        excess = goal / sums[i] if goal else 0.0
        if excess < ROUNDING - 1:
            sums[i] = _pure_shift(goal, event, limit)
        else:
            sums[i] = min(max(math.log1p(excess), -limit), limit)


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


@summing_part
def _room(job: Job, start: int, stop: int, upwards: bool) -> float:
    """How far the sum would move under an endless shift."""
    chances, weights, room = grouped_at(job, 0), grouped_at(job, job.n_rows), 0.0
    for i in range(start, stop):
        room += (weights[i] if job.n_planes == 2 else 1.0) * abs(upwards - chances[i])
    return room


@part
def _solve(job: Job, start: int, stop: int, goal: float, event: float, limit: float) -> float:
    """Halley's method within a bracket. The limit is tried when a step would pass it, and taken if it falls short."""
    side, size, low, high = math.copysign(1.0, goal), 0.0, 0.0, math.inf
    for _ in range(MOST_STEPS):
        rise, slope, bend = _rise(job, start, stop, side * size)
        lack = side * (goal - rise)
        if lack > 0 and size == limit and abs(goal) > _room(job, start, stop, goal > 0) * (1 - ROUNDING):
            return _pure_shift(goal, event, limit)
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
def shift_logits(job: Job, worker: int) -> None:
    """Put the shifts of this worker's leaves in `centres`. `job.first` is the event and `job.second` the limit."""
    out = centres_at(job, 0)
    group(job, worker)
    for i in range(job.n_nodes):
        (start, stop), mass = stretch(job, i, worker), masses_at(job, 0)[i]
        if not mass:
            out[i] = 0.0
        elif stop >= 0:
            out[i] = _solve(job, start, stop, means_at(job, 0)[i] * mass, job.first, job.second)
