"""Work on the leaves of the tree that was just grown."""

from typing import Any

from numba import int64

from boostlab.learners.histogram.compiler import array, kernel
from boostlab.learners.histogram.intrinsics import n_pieces_at, node_at, order_at, piece_at
from boostlab.learners.histogram.layout import JOB, SHARD


@kernel(array(JOB, written=True), array("f8", written=True), int64)
def spread_values(jobs: Any, out: Any, worker: int) -> None:
    """Write each leaf's value to its rows."""
    job = jobs[0]
    for shard in range(job.n_shards * worker // job.n_workers, job.n_shards * (worker + 1) // job.n_workers):
        order, part = order_at(job, shard * SHARD), out[shard * SHARD :]
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            value = node_at(job, piece.node).value
            for i in range(piece.start, piece.stop):
                part[order[i]] = value
