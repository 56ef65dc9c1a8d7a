"""Work on the leaves of the tree that was just grown."""

from typing import Any

import numpy as np
from numba import float64, int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel, part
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


@kernel(array(JOB, written=True))
def mean_square(jobs: Any) -> float:
    job, total, weight = jobs[0], 0.0, 0.0
    for i in range(job.n_nodes):
        mass, value = masses_at(job, 0)[i], node_at(job, i).value
        total, weight = total + mass * value * value, weight + mass
    return total / weight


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


@kernel(array(JOB, written=True), array("f8"), float64, float64, float64, FLOATS, FLOATS, int64)
def search_leaves(
    jobs: Any, d: Any, level: float, limit: float, unit: float, grouped: Any, scratch: Any, worker: int
) -> None:
    """Set this worker's leaves to the best constant for their rows' `d`, over `unit`, shrunk by the L2 penalty.

    That is the quantile at `level`, or if `level` is 0 the Huber mean with threshold `limit`.
    """
    job = jobs[0]
    if not level and not limit:
        for i in range(job.n_nodes if worker == 0 else 0):
            node_at(job, i).value /= unit
        return
    _group(job, d, grouped, worker)
    for i in range(job.n_nodes):
        stop, mass = cursors_at(job, worker * job.n_nodes)[i], masses_at(job, 0)[i]
        if stop >= 0:
            start = stop - node_at(job, i).rows
            values, weights = grouped[start:stop], grouped[job.n_rows + start : job.n_rows + stop]
            if level:
                low, high = select(values, weights, level * mass, mass, scratch)
                best = min(max(0.0, low), high)  # of equally good steps, the shortest
            else:
                best = clipped_root(values, values[:0], weights, limit, 0.0)
            node_at(job, i).value = best / unit * (mass / (mass + job.l2))
