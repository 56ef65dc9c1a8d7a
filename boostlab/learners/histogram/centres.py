"""The quantile or the clipped mean of each leaf of the tree that was just grown."""

from numba import carray

from boostlab.learners.histogram.compiler import task
from boostlab.learners.histogram.grouping import group, stretch
from boostlab.learners.histogram.intrinsics import (
    centres_at,
    grouped_at,
    masses_at,
    pivots_at,
)
from boostlab.learners.histogram.layout import MOST_PIVOTS, Job
from boostlab.learners.histogram.selection import clipped_root, select


@task
def centre_leaves(job: Job, worker: int) -> None:
    """In this worker's leaves: the quantile at level `job.first`, or if that is 0 the mean clipped at `job.second`."""
    level, limit, out = job.first, job.second, centres_at(job, 0)
    grouped = carray(grouped_at(job, 0), job.n_planes * job.n_rows)
    scratch = carray(pivots_at(job, 2 * MOST_PIVOTS * worker), 2 * MOST_PIVOTS)
    group(job, worker)
    for i in range(job.n_nodes):
        (start, stop), mass = stretch(job, i, worker), masses_at(job, 0)[i]
        if not mass:
            out[i] = 0.0
        elif stop >= 0:
            values, weights = grouped[start:stop], grouped[job.n_rows + start : job.n_rows + stop]
            if level:
                low, high = select(values, weights, level * mass, mass, scratch)
                out[i] = min(max(0.0, low), high)  # of equally good values, the nearest to zero
            else:
                out[i] = clipped_root(values, values[:0], weights, limit, 0.0)
