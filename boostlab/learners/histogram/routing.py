"""The kernel that sends rows down trees."""

from typing import Any

import numpy as np

from boostlab.learners.histogram.compiler import FLOATS, array, kernel
from boostlab.learners.histogram.layout import NODE


@kernel(
    array(NODE),
    array("i8"),
    array("i8"),
    array("f8"),
    array("f8", 2, layout="A"),
    FLOATS,
    array("u4", written=True),
)
def add_trees(nodes: Any, starts: Any, depths: Any, steps: Any, X: Any, out: Any, at: Any) -> None:
    """Add each tree's predictions times its step to `out`, in order.

    A chunk of rows, as many as `at` holds, moves one level at a time: no row waits for another or for a branch.
    """
    for first in range(0, len(out), len(at)):
        n = min(len(at), len(out) - first)
        rows, sums = X[first:], out[first:]
        for t in range(len(steps)):
            tree, step = nodes[starts[t] :], steps[t]
            for i in range(n):
                at[i] = 0
            for level in range(depths[t]):
                for i in range(n):
                    node = tree[at[i]]
                    value = rows[i, node.feature]
                    at[i] = node.left + ((value > node.threshold) | (np.uint32(value != value) & node.blanks_right))
                if level % 8 == 7:
                    moving = False
                    for i in range(n):
                        moving |= tree[at[i]].left != at[i]
                    if not moving:
                        break
            for i in range(n):
                sums[i] += step * tree[at[i]].value
