"""The pass over the rows for a batch of splits, which threads share by shards."""

import numpy as np

from boostlab.learners.histogram.compiler import small_part, task
from boostlab.learners.histogram.intrinsics import batch_at, histograms_at, node_at, slot_at, span_at
from boostlab.learners.histogram.layout import Job
from boostlab.learners.histogram.rows import close, count, partition, quantise


@small_part
def _counted(job: Job, k: int) -> int:
    """The slot whose rows are counted for split k of the batch, or -1 if its children are too deep to split."""
    if job.fresh >= 0:
        return job.fresh
    slot = slot_at(job, batch_at(job, k)[0])
    return slot.sibling if slot.depth + 1 < job.max_depth else -1


@small_part
def _divide(job: Job, index: int, shard: int, worker: int) -> None:
    """Share a split node's rows in one shard between its children."""
    slot = slot_at(job, index)
    left, right = span_at(job, index * job.n_shards + shard), span_at(job, slot.sibling * job.n_shards + shard)
    start, stop = left.start, left.stop
    middle = partition(job, slot, shard, left, worker)
    mask = (1 << job.count_bits) - 1
    if 2 * (slot.left_total & mask) <= slot.total & mask:
        left, right = right, left
    left.start, left.stop, right.start, right.stop = start, middle, middle, stop
    if slot.depth + 1 == job.max_depth:
        child = np.int64(node_at(job, slot.node).left)
        close(job, child, shard, left)
        close(job, child + 1, shard, right)


@task
def sweep(job: Job, worker: int) -> None:
    """Split the batch and count the smaller children; or if `job.fresh` is a slot, just count that.

    A parent's slot passes to its larger child.
    """
    n_counted, size = job.n_batch if job.fresh < 0 else 1, job.n_planes * job.plane_size
    own = job.n_slots + (worker - 1) * job.max_batch  # further workers count into histograms of their own
    for k in range(n_counted):
        index = _counted(job, k)
        entries = histograms_at(job, (own + k if worker else index) * size)
        for i in range(size if index >= 0 else 0):
            entries[i] = 0
    for shard in range(job.n_shards * worker // job.n_shares, job.n_shards * (worker + 1) // job.n_shares):
        for k in range(n_counted):
            parent, index = batch_at(job, k)[0] if job.fresh < 0 else job.fresh, _counted(job, k)
            if job.fresh < 0:
                _divide(job, parent, shard, worker)
            if index >= 0:
                quantise(job, slot_at(job, parent), shard, span_at(job, index * job.n_shards + shard), worker)
        for block in range(job.n_blocks + job.is_sparse):
            for k in range(n_counted):
                index = _counted(job, k)
                if index >= 0:
                    span = span_at(job, index * job.n_shards + shard)
                    count(job, own + k if worker else index, block, shard, span, worker)
