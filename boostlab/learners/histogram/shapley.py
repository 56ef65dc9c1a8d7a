"""Exact Shapley values of a tree, with the absent features taken from a background of rows.

A leaf is reached when each player on its path passes that player's tests. A row and a background row can reach it
together only if no player fails in both, and their shares then depend only on which players fail in each. So the rows
are grouped by that set on the way down, and a leaf pairs groups instead of rows.
"""

import functools
import math

import numpy as np
from numba import float64

from boostlab.learners.histogram.compiler import array, kernel, part
from boostlab.learners.histogram.layout import NODE

MOST_PLAYERS = 64  # on one path: a set of them is the bits of an integer
UNSEEN = np.uint32(2**32 - 1)

# A step of the path from the root. `player` is that of the bit with this step's number, not that of its split.
STEP = np.dtype([(name, "i8") for name in ("node", "children_done", "n_groups", "n_players", "player")])
GROUP = np.dtype([("mass", "f8"), ("n_failed", "i8"), ("is_asked", "i8")])


@part
def _refine(
    node: np.record,
    to_right: bool,
    bit: int,
    values: np.ndarray,
    groups: np.ndarray,
    failed: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Fill row 1 of `groups` and `failed`, for a child of `node`, from row 0. Return how many groups it has."""
    before, after, n_groups = groups[0], groups[1], 0
    threshold, blanks_right = node.threshold, node.blanks_right != 0
    for i in range(len(values)):
        fails = ((values[i] > threshold) | ((values[i] != values[i]) & blanks_right)) != to_right
        key = np.uint64(2 * before[i] + fails)
        if labels[key] == UNSEEN:
            labels[key], players = n_groups, failed[0, before[i]]
            if players & bit:  # this player has failed already, so the test makes no difference
                labels[key ^ np.uint64(1)] = n_groups
            failed[1, n_groups] = players | bit if fails else players
            n_groups += 1
        after[i] = labels[key]
    return n_groups


@part
def _tally(groups: np.ndarray, failed: np.ndarray, weight: np.ndarray, n_players: int, tally: np.ndarray) -> None:
    n_asked = len(groups) - len(weight)
    for group in range(len(tally)):
        tally[group].mass = tally[group].n_failed = tally[group].is_asked = 0
        for j in range(n_players):
            tally[group].n_failed += failed[group] >> j & 1
    for i in range(n_asked):
        tally[groups[i]].is_asked = 1
    for i in range(len(weight)):
        tally[groups[np.uint64(n_asked + i)]].mass += weight[i]


@part
def _tabulate(failed: np.ndarray, tally: np.ndarray, n_players: int, chances: np.ndarray, table: np.ndarray) -> None:
    """Each asked group's shares of a leaf of value 1.

    A player who fails in the background gains the leaf, by coming after all others like it and before any who fail
    in the asked row. One who fails in the asked row loses it, by being the first to come after all of those.
    """
    for asked in range(len(tally)):
        if not tally[asked].is_asked:
            continue
        n_lose, loss = tally[asked].n_failed, 0.0
        for j in range(n_players):
            table[j, asked] = 0.0
        for other in range(len(tally)):
            if failed[asked] & failed[other] or not tally[other].mass:
                continue
            n_gain, mass = tally[other].n_failed, tally[other].mass
            gain = mass * chances[n_gain - 1, n_lose]
            loss += mass * chances[n_gain, n_lose - 1]
            for j in range(n_players):
                table[j, asked] += gain * (failed[other] >> j & 1)
        for j in range(n_players):
            table[j, asked] -= loss * (failed[asked] >> j & 1)


@kernel(
    *(array(NODE), float64, array("f8", 2), array("f8"), array("i8"), array("f8", 2), array("f8", 2, written=True)),
    *(array(STEP, written=True), array("u4", 2, written=True), array("i8", 2, written=True)),
    *(array("u4", written=True), array(GROUP, written=True), array("f8", 2, written=True)),
)
def _add_tree(
    tree: np.ndarray,
    factor: float,
    columns: np.ndarray,
    weight: np.ndarray,
    players: np.ndarray,
    chances: np.ndarray,
    out: np.ndarray,
    path: np.ndarray,
    groups: np.ndarray,
    failed: np.ndarray,
    labels: np.ndarray,
    tally: np.ndarray,
    table: np.ndarray,
) -> bool:
    """Visit the nodes depth first. Return False if a path has too many players."""
    depth = path[0].children_done = 0
    while depth >= 0:
        step = path[depth]
        node = tree[step.node]
        if node.left == step.node:
            _tally(groups[depth], failed[depth], weight, step.n_players, tally[: step.n_groups])
            _tabulate(failed[depth], tally[: step.n_groups], step.n_players, chances, table)
            for j in range(step.n_players):
                total, shares, group, value = out[path[j].player], table[j], groups[depth], factor * node.value
                for i in range(len(total)):
                    total[i] += value * shares[group[i]]
        if node.left == step.node or step.children_done == 2:
            depth -= 1
            continue
        j = 0
        while j < step.n_players and path[j].player != players[node.feature]:
            j += 1
        if j == MOST_PLAYERS:
            return False
        path[j].player = players[node.feature]
        for key in range(2 * step.n_groups):
            labels[key] = UNSEEN
        child, to_right = path[depth + 1], step.children_done == 1
        child.node, child.children_done, child.n_players = node.left + to_right, 0, max(step.n_players, j + 1)
        child.n_groups = _refine(node, to_right, 1 << j, columns[node.feature], groups[depth:], failed[depth:], labels)
        step.children_done += 1
        depth += 1
    return True


def sum_shares(
    trees: list[np.ndarray],
    factors: np.ndarray,
    depth: int,
    columns: np.ndarray,
    weight: np.ndarray,
    players: np.ndarray,
) -> np.ndarray:
    """The shares of ``sum(factor * tree)``, as [player, row]. No tree is deeper than `depth`.

    `columns` is [feature, row]: the asked rows, then the background, whose `weight` adds up to 1.
    """
    n_rows = columns.shape[1]
    most_groups = min(n_rows, 2**depth)
    out = np.zeros((players.max() + 1, n_rows - len(weight)))
    path = np.zeros(depth + 1, STEP)
    path["n_groups"] = 1
    groups, failed = np.zeros((depth + 1, n_rows), np.uint32), np.zeros((depth + 1, most_groups), np.int64)
    labels, tally = np.empty(2 * most_groups, np.uint32), np.empty(most_groups, GROUP)
    scratch = path, groups, failed, labels, tally, np.empty((min(depth, MOST_PLAYERS), most_groups))
    for tree, factor in zip(trees, factors, strict=True):
        if not _add_tree(tree, factor, columns, weight, players, _chances(), out, *scratch):
            raise ValueError(
                f"A path through a tree asks about more than {MOST_PLAYERS} inputs, which is too many to explain. "
                f"Set max_depth to {MOST_PLAYERS} or less."
            )
    return out


@functools.cache
def _chances() -> np.ndarray:
    """[p, q]: the chance that in a random order a player comes after p given others and before q more."""
    sizes = range(MOST_PLAYERS + 1)
    return np.array([[1 / ((p + q + 1) * math.comb(p + q, p)) for q in sizes] for p in sizes])
