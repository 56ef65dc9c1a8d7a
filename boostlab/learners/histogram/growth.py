"""Growing one tree.

Nodes are split in batches. A sweep visits each shard once for the whole batch: it partitions the rows and counts the
smaller child of each split. Settling then gets the larger child by subtraction and chooses the children's splits.
"""

import numpy as np
from numba import float64, int64

from boostlab.learners.histogram.compiler import array, kernel, part, small_part, summing_part
from boostlab.learners.histogram.intrinsics import (
    bag_at,
    batch_at,
    free_at,
    histograms_at,
    line_starts_at,
    masses_at,
    means_at,
    n_pieces_at,
    node_at,
    order_at,
    piece_at,
    slot_at,
    span_at,
    stack_at,
    values_at,
    weights_at,
)
from boostlab.learners.histogram.layout import (
    EXACT_BITS,
    JOB,
    LANES,
    RESERVE,
    ROWS_PER_THREAD,
    Flag,
    Job,
    Slot,
)
from boostlab.learners.histogram.rows import close
from boostlab.learners.histogram.splits import choose_split, record_split
from boostlab.learners.histogram.team import run_shares

FAINT = 1e-3  # a split weaker than this share of a typical target is chosen again, on a finer scale
TINY = 1e-280  # keeps scales finite
WEIGHT_TOTAL = 2.0 ** (EXACT_BITS - 1)


@summing_part
def _start(job: Job) -> None:
    """Put the root in slot 0."""
    job.n_nodes, job.n_free = 1, job.n_slots - 1
    job.depth = job.n_stack = job.n_batch = job.fresh = 0
    for i in range(job.n_free):
        free_at(job, 0)[i] = job.n_free - i
    targets, weights, bag = values_at(job, 0), weights_at(job, 0), bag_at(job, 0)
    size = weight = 0.0
    if job.n_planes == 2:
        for i in range(job.n_rows):
            size += abs(targets[i]) * weights[i]
            weight += weights[i]
    else:
        for i in range(job.n_rows):
            size += abs(targets[i])
    root = slot_at(job, 0)
    root.node = root.depth = 0
    root.centre = 0.0
    root.scale = job.root_scale = job.resolution * job.n_rows / max(size, TINY)
    root.weight_scale = job.root_weight_scale = WEIGHT_TOTAL / weight if job.n_planes == 2 else 1.0

    taken = 0
    for shard in range(job.n_shards):
        first, order, n = shard * job.shard_size, order_at(job, shard * job.shard_size), 0
        if job.n_bag == job.n_rows:
            n = min(job.shard_size, job.n_rows - first)
            for i in range(n):
                order[i] = i
        else:
            while taken < job.n_bag and bag[taken] < first + job.shard_size:
                order[n] = bag[taken] - first
                n, taken = n + 1, taken + 1
        span_at(job, shard).start, span_at(job, shard).stop = 0, n
        n_pieces_at(job, shard)[0] = 0


@part
def _combine(job: Job, index: int, other: int, subtract: Flag) -> None:
    size = job.n_planes * job.plane_size
    entries, others, flip = histograms_at(job, index * size), histograms_at(job, other * size), -np.int64(subtract)
    for i in range(size):
        entries[i] += (others[i] ^ flip) - flip


@small_part
def _total(job: Job, index: int) -> None:
    """Read a slot's totals from the first feature of its histogram."""
    slot, size = slot_at(job, index), job.plane_size
    sums = histograms_at(job, index * job.n_planes * size)
    total = weight = 0
    for code in range(line_starts_at(job, 1)[0]):
        total += sums[code * LANES]
        weight += sums[(job.n_planes - 1) * size + code * LANES]
    slot.total, slot.weight = total, weight if job.n_planes == 2 else total & ((1 << job.count_bits) - 1)


@small_part
def _settle(job: Job, n_shares: int) -> None:
    """Complete the histograms of the nodes that the sweep made, and consider each. An empty batch is the root."""
    for k in range(max(job.n_batch, 1)):
        large = batch_at(job, 0)[k] if job.n_batch else 0
        small = slot_at(job, large).sibling if job.n_batch else 0
        if job.n_batch:
            _make_children(job, slot_at(job, large), slot_at(job, small))
        if slot_at(job, small).depth < job.max_depth:
            for worker in range(1, n_shares):
                _combine(job, small, job.n_slots + (worker - 1) * job.max_batch + k, np.bool_(False))
            if job.n_batch:
                _combine(job, large, small, np.bool_(True))
            else:
                _total(job, small)
        for turn in range(2 if job.n_batch else 1):
            _consider(job, small if turn else large)


@small_part
def _make_children(job: Job, large: Slot, small: Slot) -> None:
    """Turn a split node's slot into its larger child's, and fill in the smaller child's."""
    left, mask = np.int64(node_at(job, large.node).left), (1 << job.count_bits) - 1
    if 2 * (large.left_total & mask) <= large.total & mask:
        small.node, large.node = left, left + 1
        small.total, small.weight = large.left_total, large.left_weight
    else:
        small.node, large.node = left + 1, left
        small.total, small.weight = large.total - large.left_total, large.weight - large.left_weight
    large.total -= small.total
    large.weight -= small.weight
    small.depth = large.depth = large.depth + 1
    small.centre, small.scale, small.weight_scale = large.centre, large.scale, large.weight_scale
    job.depth = max(job.depth, small.depth)


@small_part
def _consider(job: Job, index: int) -> None:
    """Queue the slot's node for splitting, or make it a leaf."""
    slot = slot_at(job, index)
    node = node_at(job, slot.node)
    node.rows = slot.total & ((1 << job.count_bits) - 1)
    node.left, node.threshold = slot.node, np.inf
    node.feature = node.blanks_right = 0
    node.value = node.gain = masses_at(job, 0)[slot.node] = 0.0
    if slot.depth < job.max_depth:
        strength, faint = -1.0, FAINT * job.resolution * FAINT * job.resolution
        if node.rows >= 2 * job.min_rows:
            light = job.n_planes == 2 and slot.weight / node.rows < FAINT * WEIGHT_TOTAL / job.n_rows
            for attempt in range(2):
                strength = choose_split(job, index)
                if attempt or strength < 0 or (strength > faint and not light):
                    break
                if not _magnify(job, index):
                    strength = -1.0
                    break
        if strength >= 0 and slot.gain >= 0:
            record_split(job, index)
            stack_at(job, 0)[job.n_stack] = index
            job.n_stack += 1
            return
        for shard in range(job.n_shards):
            close(job, slot.node, shard, span_at(job, index * job.n_shards + shard))
    free_at(job, 0)[job.n_free] = index
    job.n_free += 1


@small_part
def _magnify(job: Job, index: int) -> bool:
    """Quantise and count a node afresh around its own mean, unless its targets are all equal.

    This keeps the signal of rows that shared a scale with a wild outlier, a huge weight or a large offset.
    """
    slot, centre = slot_at(job, index), 0.0
    for turn in range(3):  # the second turn removes the rounding of the first, and the third measures the spread
        total, spread, weight, least, most = 0.0, 0.0, 0.0, np.inf, -np.inf
        for shard in range(job.n_shards):
            span, first = span_at(job, index * job.n_shards + shard), shard * job.shard_size
            for i in range(span.start, span.stop):
                row = first + order_at(job, first)[i]
                w = weights_at(job, 0)[row] if job.n_planes == 2 else 1.0
                deviation = values_at(job, 0)[row] - centre
                total, spread, weight = total + w * deviation, spread + w * abs(deviation), weight + w
                least, most = min(least, deviation), max(most, deviation)
        if turn == 0 and most - least <= job.purity * abs(most):
            return False
        if turn < 2:
            centre += total / weight
    if not spread > TINY:
        return False
    slot.centre, slot.scale = centre, job.resolution * node_at(job, slot.node).rows / spread
    slot.weight_scale = WEIGHT_TOTAL / weight if job.n_planes == 2 else 1.0
    if slot.depth == 0:
        job.root_scale, job.root_weight_scale = slot.scale, slot.weight_scale
    job.fresh = index
    run_shares(job, job.sweep, np.int64(1))  # the other workers' histograms still hold the rest of the batch
    _total(job, index)
    return True


@small_part
def _next_batch(job: Job) -> int:
    """Take nodes from the top of the stack, and give each a slot for its smaller child. Return their number of rows."""
    room = job.n_free - (RESERVE if job.max_depth > 6 else 0)  # a shallow tree has a slot for every leaf
    job.n_batch = min(job.n_stack, job.max_batch, max(room, 1))
    job.n_stack -= job.n_batch
    n_rows, job.fresh = 0, -1
    for k in range(job.n_batch):
        job.n_free -= 1
        batch_at(job, 0)[k] = index = stack_at(job, job.n_stack)[k]
        slot_at(job, index).sibling = free_at(job, 0)[job.n_free]
        n_rows += node_at(job, slot_at(job, index).node).rows
    return n_rows


@small_part
def _finish(job: Job) -> None:
    """Set each leaf to the mean of its targets, as they were before quantising."""
    masses = masses_at(job, 0)
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            node_at(job, piece.node).value += piece.total
            masses[piece.node] += piece.weight
    for i in range(job.n_nodes):
        means_at(job, 0)[i] = node_at(job, i).value / masses[i] if masses[i] else 0.0
        if masses[i]:
            node_at(job, i).value /= masses[i] + job.l2


@kernel(array(JOB, written=True), array("f8"), int64, int64, float64)
def grow(jobs: np.ndarray, targets: np.ndarray, n_bag: int, seed: int, purity: float) -> tuple[int, int]:
    """Grow a tree on the first `n_bag` rows of the bag, or on all if that many. Return its node count and depth."""
    job = jobs[0]
    job.values, job.n_bag, job.seed, job.purity = targets.ctypes.data, n_bag, seed, purity
    _start(job)
    n_rows = n_bag
    while n_rows:
        n_shares = job.n_workers if n_rows * 4 >= ROWS_PER_THREAD * job.n_workers else 1
        run_shares(job, job.sweep, n_shares)
        _settle(job, n_shares)
        n_rows = _next_batch(job)
    _finish(job)
    return job.n_nodes, job.depth
