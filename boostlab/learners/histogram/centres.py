"""The quantile or the clipped mean of each leaf of the tree that was just grown."""

import numpy as np
from numba import carray

from boostlab.learners.histogram.compiler import part, task
from boostlab.learners.histogram.intrinsics import (
    centres_at,
    cursors_at,
    grouped_at,
    masses_at,
    n_pieces_at,
    order_at,
    piece_at,
    pivots_at,
    values_at,
    weights_at,
)
from boostlab.learners.histogram.layout import MOST_PIVOTS, Job
from boostlab.learners.histogram.selection import clipped_root, select


@part
def _group(job: Job, worker: int) -> None:
    """Copy the values, then the weights, of this worker's leaves to `grouped`. Its cursors end up after each leaf."""
    grouped = grouped_at(job, 0)
    cursors, sizes, start = (
        cursors_at(job, 2 * worker * job.n_nodes),
        cursors_at(job, (2 * worker + 1) * job.n_nodes),
        0,
    )
    for i in range(job.n_nodes):
        sizes[i] = 0
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            sizes[piece.node] += piece.stop - piece.start
    for i in range(job.n_nodes):
        mine = sizes[i] > 0 and (start + sizes[i] // 2) * job.n_workers // job.n_bag == worker
        cursors[i] = start if mine else -1
        start += sizes[i]
    for shard in range(job.n_shards):
        values, weights = values_at(job, shard * job.shard_size), weights_at(job, shard * job.shard_size)
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            start, rows, n = (
                cursors[piece.node],
                order_at(job, shard * job.shard_size + piece.start),
                piece.stop - piece.start,
            )
            if start >= 0:
                for i in range(n):
                    grouped[np.uint64(start + i)] = values[rows[i]]
                for i in range(n if job.n_planes == 2 else 0):
                    grouped[np.uint64(job.n_rows + start + i)] = weights[rows[i]]
                cursors[piece.node] += n


@task
def centre_leaves(job: Job, worker: int) -> None:
    """In this worker's leaves: the quantile at level `job.first`, or if that is 0 the mean clipped at `job.second`."""
    level, limit, out = job.first, job.second, centres_at(job, 0)
    grouped = carray(grouped_at(job, 0), job.n_planes * job.n_rows)
    scratch = carray(pivots_at(job, 2 * MOST_PIVOTS * worker), 2 * MOST_PIVOTS)
    _group(job, worker)
    for i in range(job.n_nodes):
        stop, mass = cursors_at(job, 2 * worker * job.n_nodes)[i], masses_at(job, 0)[i]
        if not mass:
            out[i] = 0.0
        elif stop >= 0:
            start = stop - cursors_at(job, (2 * worker + 1) * job.n_nodes)[i]
            values, weights = grouped[start:stop], grouped[job.n_rows + start : job.n_rows + stop]
            if level:
                low, high = select(values, weights, level * mass, mass, scratch)
                out[i] = min(max(0.0, low), high)  # of equally good values, the nearest to zero
            else:
                out[i] = clipped_root(values, values[:0], weights, limit, 0.0)
