"""The weighted sum of some values in each leaf of the tree that was just grown."""

import numpy as np
from numba import int64

from boostlab.learners.histogram.compiler import FLOATS, array, kernel, task
from boostlab.learners.histogram.intrinsics import n_pieces_at, piece_at
from boostlab.learners.histogram.layout import JOB, Job
from boostlab.learners.histogram.rows import sum_piece
from boostlab.learners.histogram.team import run_shares


@task
def sum_pieces(job: Job, worker: int) -> None:
    for shard in range(job.n_shards * worker // job.n_workers, job.n_shards * (worker + 1) // job.n_workers):
        for k in range(n_pieces_at(job, shard)[0]):
            sum_piece(job, shard, piece_at(job, shard * job.max_pieces + k))


@kernel(array(JOB, written=True), int64, array("f8"), FLOATS)
def sum_leaves(jobs: np.ndarray, summing: int, values: np.ndarray, out: np.ndarray) -> None:
    """Add the sums to `out`. `summing` is `sum_pieces`, whose address cannot be cached with this."""
    job = jobs[0]
    job.values = values.ctypes.data
    run_shares(job, summing, job.n_workers)
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            out[piece.node] += piece.total
