"""Work on the leaves of the tree that was just grown."""

import numpy as np
from numba import float64

from boostlab.learners.histogram.compiler import array, kernel, task
from boostlab.learners.histogram.intrinsics import (
    masses_at,
    n_pieces_at,
    node_at,
    order_at,
    piece_at,
    values_at,
)
from boostlab.learners.histogram.layout import JOB, Job


@task
def add_leaves(job: Job, worker: int) -> None:
    """Add `job.first` times each leaf's value to its rows."""
    for shard in range(job.n_shards * worker // job.n_workers, job.n_shards * (worker + 1) // job.n_workers):
        order, values = order_at(job, shard * job.shard_size), values_at(job, shard * job.shard_size)
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            value = job.first * node_at(job, piece.node).value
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
