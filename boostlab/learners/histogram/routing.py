"""The kernel that sends rows down trees, a chunk of rows at a time and with no branch that depends on a row."""

import numpy as np

from boostlab.learners.histogram.compiler import FEATURES, FLOATS, array, kernel, part
from boostlab.learners.histogram.intrinsics import sift_rows
from boostlab.learners.histogram.layout import CHUNK, NODE

SIFT_COST = 8 if "+avx512bw" in FEATURES else 24  # sifting a chunk costs about this many single steps for each node


@part
def _walk(tree: np.ndarray, depth: int, rows: np.ndarray, at: np.ndarray) -> None:
    """Move every row down one level at a time."""
    for i in range(len(at)):
        at[i] = 0
    for level in range(depth):
        for i in range(len(at)):
            node = tree[at[i]]
            value = rows[i, node.feature]
            at[i] = node.left + ((value > node.threshold) | (np.uint32(value != value) & node.blanks_right))
        if level % 8 == 7:
            moving = False
            for i in range(len(at)):
                moving |= tree[at[i]].left != at[i]
            if not moving:
                break


@part
def _sift(tree: np.ndarray, rows: np.ndarray, n: int, flags: np.ndarray, columns: np.ndarray) -> None:
    """Put every split's question to every row, parents first. For a small tree, vectors make that quicker."""
    for i in range(CHUNK):
        flags[i] = 0
    for k in range(len(tree)):
        node = tree[k]
        if node.left != k:
            if not flags[CHUNK + node.feature]:
                flags[CHUNK + node.feature] = 1
                for i in range(n):
                    columns[node.feature, i] = rows[i, node.feature]
            sift_rows(flags, columns[node.feature], node.threshold, node.blanks_right != 0, k, node.left)


@kernel(
    *(array(NODE), array("i8"), array("i8"), array("f8"), array("f8", 2, layout="A"), FLOATS),
    *(array("u4", written=True), array("u1", written=True), array("f8", 2, written=True)),
)
def add_trees(
    nodes: np.ndarray,
    starts: np.ndarray,
    depths: np.ndarray,
    steps: np.ndarray,
    X: np.ndarray,
    out: np.ndarray,
    at: np.ndarray,
    flags: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Add each tree's predictions times its step to `out`, in order.

    The rest is scratch. Each row's node is in `at`, or for a small tree at the start of `flags`. The other flags mark
    which of the chunk's `columns` have been copied.
    """
    for first in range(0, len(out), CHUNK):
        rows, sums, n = X[first:], out[first:], min(CHUNK, len(out) - first)
        for j in range(X.shape[1]):
            flags[CHUNK + j] = 0
        for t in range(len(steps)):
            tree, step = nodes[starts[t] : starts[t + 1]], steps[t]
            if len(tree) <= min(255, n * depths[t] // SIFT_COST):
                _sift(tree, rows, n, flags, columns)
                for i in range(n):
                    sums[i] += step * tree[flags[i]].value
            else:
                _walk(tree, depths[t], rows, at[:n])
                for i in range(n):
                    sums[i] += step * tree[at[i]].value
