"""Making the tree that was just grown monotone, by pooling the neighbouring leaves that are out of order.

A leaf is a box, and is held only to the leaves that a row can step into by raising one constrained feature. A bound
on whole subtrees would be simpler, but would forbid many trees that are monotone.
"""

import numpy as np
from numba import float64

from boostlab.learners.histogram.compiler import array, kernel, part
from boostlab.learners.histogram.intrinsics import masses_at, means_at, n_pieces_at, node_at, piece_at, signs_at
from boostlab.learners.histogram.layout import JOB, LARGEST, Job

LOW, HIGH, BLANK = range(3)  # a box holds a feature's values above LOW and up to HIGH, and its blanks if BLANK
WHOLES = array("i8", written=True)


@part
def _outline(job: Job, leaf: int, parents: np.ndarray, box: np.ndarray) -> None:
    """Narrow `box` to the leaf."""
    child = leaf
    while child:
        node = node_at(job, parents[child])
        went_right = child != node.left
        if went_right:
            box[node.feature, LOW] = max(box[node.feature, LOW], node.threshold)
        else:
            box[node.feature, HIGH] = min(box[node.feature, HIGH], node.threshold)
        if went_right != node.blanks_right:
            box[node.feature, BLANK] = 0
        child = parents[child]


@part
def _pair_above(job: Job, leaf: int, split: int, box: np.ndarray, stack: np.ndarray, pairs: np.ndarray, n: int) -> int:
    """Pair the leaf with those that touch its box from the right of `split`. Return the new number of pairs."""
    face = node_at(job, split)
    stack[0], height = face.left + 1, 1
    while height:
        height -= 1
        index = stack[height]
        node = node_at(job, index)
        if node.left == index:
            if n < len(pairs):
                falling = np.int64(signs_at(job, 0)[face.feature] < 0)
                pairs[n, falling], pairs[n, 1 - falling] = leaf, index
            n += 1
            continue
        low, high, blank = box[node.feature, LOW], box[node.feature, HIGH], box[node.feature, BLANK] != 0
        left = (low < high and low < node.threshold) or (blank and node.blanks_right == 0)
        right = (low < high and node.threshold < high) or (blank and node.blanks_right != 0)
        if node.feature == face.feature:
            left, right = face.threshold < node.threshold, face.threshold >= node.threshold
        stack[height] = node.left
        height += left
        stack[height] = node.left + 1
        height += right
    return n


@kernel(array(JOB, written=True), WHOLES, WHOLES, array("f8", 2, written=True), array("i8", 2, written=True))
def pair_leaves(jobs: np.ndarray, parents: np.ndarray, stack: np.ndarray, box: np.ndarray, pairs: np.ndarray) -> int:
    """Write the pairs of leaves whose first must not exceed its second. Return their number, even if they do not fit.

    `box` holds everything, before and after.
    """
    job, n = jobs[0], 0
    for index in range(job.n_nodes):
        left = node_at(job, index).left
        if left != index:
            parents[left] = parents[left + 1] = index
            continue
        _outline(job, index, parents, box)
        child = index
        while child:
            node = node_at(job, parents[child])
            is_face = child == node.left and box[node.feature, LOW] < box[node.feature, HIGH] == node.threshold
            if is_face and node.threshold < LARGEST and signs_at(job, 0)[node.feature]:
                n = _pair_above(job, index, parents[child], box, stack, pairs, n)
            child = parents[child]
        child = index
        while child:
            child = parents[child]
            feature = node_at(job, child).feature
            box[feature, LOW], box[feature, HIGH], box[feature, BLANK] = -np.inf, LARGEST, 1
    return n


@part
def _merge(job: Job, kept: int, other: int, leaders: np.ndarray) -> None:
    masses, means, node = masses_at(job, 0), means_at(job, 0), node_at(job, kept)
    masses[kept] += masses[other]
    share = masses[other] / masses[kept]
    node.value += share * (node_at(job, other).value - node.value)
    means[kept] += share * (means[other] - means[kept])
    masses[other] = means[other] = 0.0
    for i in range(job.n_nodes):
        leaders[i] = kept if leaders[i] == other else leaders[i]


@kernel(array(JOB, written=True), array("i8", 2), WHOLES, float64)
def pool_leaves(jobs: np.ndarray, pairs: np.ndarray, leaders: np.ndarray, tolerance: float) -> bool:
    """Pool the pair that is furthest out of order until none is, by more than the share `tolerance`. Return if any was.

    A pool's leader takes over its rows, so that a statistic of that leaf is one of the whole pool.
    """
    job, has_pooled = jobs[0], False
    while True:
        worst, bar = -1, 0.0
        for k in range(len(pairs)):
            low, high = node_at(job, leaders[pairs[k, 0]]).value, node_at(job, leaders[pairs[k, 1]]).value
            if low - high > bar + tolerance * (abs(low) + abs(high)):
                worst, bar = k, low - high
        if worst < 0:
            break
        _merge(job, leaders[pairs[worst, 0]], leaders[pairs[worst, 1]], leaders)
        has_pooled = True
    for i in range(job.n_nodes):
        node_at(job, i).value = node_at(job, leaders[i]).value
    for shard in range(job.n_shards):
        for k in range(n_pieces_at(job, shard)[0]):
            piece = piece_at(job, shard * job.max_pieces + k)
            piece.node = leaders[piece.node]
    return has_pooled


class Pools:
    """The order that the leaves of a job's latest tree must keep, and the pools that they have formed."""

    def __init__(self, jobs: np.ndarray, max_nodes: int) -> None:
        self.jobs = jobs
        self.parents, self.stack = np.empty((2, max_nodes + 1), np.int64)
        self.box = np.tile([-np.inf, LARGEST, 1.0], (jobs[0]["n_features"], 1))
        self.room = np.empty((max_nodes, 2), np.int64)

    def start(self) -> None:
        """Take up a new tree. Rounding must not decide which leaves share their statistics."""
        while (n := pair_leaves(self.jobs, self.parents, self.stack, self.box, self.room)) > len(self.room):
            self.room = np.empty((2 * n, 2), np.int64)
        self.pairs, self.leaders = self.room[:n], np.arange(self.jobs[0]["n_nodes"])
        pool_leaves(self.jobs, self.pairs, self.leaders, 1e-9)

    def enforce(self) -> bool:
        """Leave no pair out of order, even in the last bit. Return whether a value had to change."""
        return pool_leaves(self.jobs, self.pairs, self.leaders, 0.0)
