"""Laying each leaf's values side by side, for the statistics that take several passes over them."""

import numpy as np

from boostlab.learners.histogram.compiler import part
from boostlab.learners.histogram.intrinsics import (
    cursors_at,
    grouped_at,
    n_pieces_at,
    order_at,
    piece_at,
    values_at,
    weights_at,
)
from boostlab.learners.histogram.layout import Job


@part
def group(job: Job, worker: int) -> None:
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


@part
def stretch(job: Job, node: int, worker: int) -> tuple[int, int]:
    """Where a leaf's values start and stop, once grouped. They stop at -1 unless the leaf is this worker's."""
    cursors = cursors_at(job, 2 * worker * job.n_nodes + node)
    return cursors[0] - cursors[job.n_nodes], cursors[0]
