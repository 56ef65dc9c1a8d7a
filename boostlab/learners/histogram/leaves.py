"""Work on the leaves of the tree that was just grown."""

import numpy as np
from numba import float64, int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel, summing_part
from boostlab.learners.histogram.intrinsics import (
    masses_at,
    n_pieces_at,
    node_at,
    order_at,
    piece_at,
    weights_at,
)
from boostlab.learners.histogram.layout import JOB, SHARD, Job


@kernel(array(JOB, written=True), FLOATS, float64, int64)
def add_leaves(jobs: np.ndarray, out: np.ndarray, step: float, worker: int) -> None:
    """Add `step` times each leaf's value to its rows."""
    job = jobs[0]
    for shard in range(job.n_shards * worker // job.n_workers, job.n_shards * (worker + 1) // job.n_workers):
        order, values = order_at(job, shard * SHARD), out[shard * SHARD :]
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            value = step * node_at(job, piece.node).value
            for i in range(piece.start, piece.stop):
                values[order[i]] += value


@kernel(array(JOB, written=True), array("f8"), float64)
def set_leaves(jobs: np.ndarray, values: np.ndarray, unit: float) -> float:
    """Set each leaf to its value over `unit`, shrunk by the L2 penalty. Return their mean square, by weight."""
    job, total, weight = jobs[0], 0.0, 0.0
    for i in range(job.n_nodes):
        mass = masses_at(job, 0)[i]
        if mass:
            node_at(job, i).value = value = values[i] / unit * (mass / (mass + job.l2))
            total, weight = total + mass * value * value, weight + mass
    return total / weight


@summing_part
def _sum_rows(job: Job, values: np.ndarray, shard: int, start: int, stop: int) -> float:
    weights, order, total = weights_at(job, shard * SHARD), order_at(job, shard * SHARD), 0.0
    if job.n_planes == 2:
        for i in range(start, stop):
            total += weights[order[i]] * values[order[i]]
    else:
        for i in range(start, stop):
            total += values[order[i]]
    return total


@kernel(array(JOB, written=True), array("f8"), FLOATS)
def sum_leaves(jobs: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Add the weighted sum of each leaf's `values` to `out`."""
    job = jobs[0]
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            out[piece.node] += _sum_rows(job, values[shard * SHARD :], shard, piece.start, piece.stop)
