"""Work on the leaves of the tree that was just grown."""

from typing import Any

import numpy as np
from numba import float64, int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel, part, summing_part
from boostlab.learners.histogram.intrinsics import (
    cursors_at,
    masses_at,
    n_pieces_at,
    node_at,
    order_at,
    piece_at,
    weights_at,
)
from boostlab.learners.histogram.layout import JOB, SHARD
from boostlab.learners.histogram.selection import clipped_root, select


@kernel(array(JOB, written=True), FLOATS, float64, int64)
def add_leaves(jobs: Any, out: Any, step: float, worker: int) -> None:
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
def set_leaves(jobs: Any, values: Any, unit: float) -> float:
    """Set each leaf to its value over `unit`, shrunk by the L2 penalty. Return their mean square, by weight."""
    job, total, weight = jobs[0], 0.0, 0.0
    for i in range(job.n_nodes):
        mass = masses_at(job, 0)[i]
        if mass:
            node_at(job, i).value = value = values[i] / unit * (mass / (mass + job.l2))
            total, weight = total + mass * value * value, weight + mass
    return total / weight


@summing_part
def _sum_rows(job: Any, values: Any, shard: int, start: int, stop: int) -> float:
    weights, order, total = weights_at(job, shard * SHARD), order_at(job, shard * SHARD), 0.0
    if job.n_planes == 2:
        for i in range(start, stop):
            total += weights[order[i]] * values[order[i]]
    else:
        for i in range(start, stop):
            total += values[order[i]]
    return total


@kernel(array(JOB, written=True), array("f8"), FLOATS)
def sum_leaves(jobs: Any, values: Any, out: Any) -> None:
    """Add the weighted sum of each leaf's `values` to `out`."""
    job = jobs[0]
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            out[piece.node] += _sum_rows(job, values[shard * SHARD :], shard, piece.start, piece.stop)


@part
def _group(job: Any, d: Any, grouped: Any, worker: int) -> None:
    """Copy the values, then the weights, of this worker's leaves to `grouped`. Its cursors end up after each leaf."""
    cursors, start = cursors_at(job, worker * job.n_nodes), 0
    for i in range(job.n_nodes):
        rows = node_at(job, i).rows if masses_at(job, 0)[i] else 0
        mine = rows > 0 and (start + rows // 2) * job.n_workers // job.n_bag == worker
        cursors[i] = start if mine else -1
        start += rows
    for shard in range(job.n_shards):
        values, weights = d[shard * SHARD :], weights_at(job, shard * SHARD)
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            start, rows, n = cursors[piece.node], order_at(job, shard * SHARD + piece.start), piece.stop - piece.start
            if start >= 0:
                for i in range(n):
                    grouped[np.uint64(start + i)] = values[rows[i]]
                for i in range(n if job.n_planes == 2 else 0):
                    grouped[np.uint64(job.n_rows + start + i)] = weights[rows[i]]
                cursors[piece.node] += n


@kernel(array(JOB, written=True), array("f8"), float64, float64, FLOATS, FLOATS, FLOATS, int64)
def centre_leaves(
    jobs: Any, d: Any, level: float, limit: float, out: Any, grouped: Any, scratch: Any, worker: int
) -> None:
    """Write the quantile of `d` at `level` for each of this worker's leaves, or if `level` is 0 its clipped mean."""
    job = jobs[0]
    _group(job, d, grouped, worker)
    for i in range(job.n_nodes):
        stop, mass = cursors_at(job, worker * job.n_nodes)[i], masses_at(job, 0)[i]
        if stop >= 0:
            start = stop - node_at(job, i).rows
            values, weights = grouped[start:stop], grouped[job.n_rows + start : job.n_rows + stop]
            if level:
                low, high = select(values, weights, level * mass, mass, scratch)
                out[i] = min(max(0.0, low), high)  # of equally good values, the nearest to zero
            else:
                out[i] = clipped_root(values, values[:0], weights, limit, 0.0)
