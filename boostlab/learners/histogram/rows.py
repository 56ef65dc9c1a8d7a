"""The passes over a node's rows in one shard: quantising, counting, partitioning and closing a leaf."""

from typing import Any

import numpy as np

from boostlab.learners.histogram.compiler import part, summing_part
from boostlab.learners.histogram.intrinsics import (
    add_rows,
    codes_at,
    histograms_at,
    n_pieces_at,
    nearest,
    order_at,
    packed_at,
    piece_at,
    spare_at,
    targets_at,
    weights_at,
)
from boostlab.learners.histogram.layout import LANES, SHARD


@part
def quantise(job: Any, slot: Any, shard: int, span: Any, worker: int) -> None:
    """Turn the rows' targets and weights into integers, whose sums are exact in any order."""
    first, n = shard * SHARD, span.stop - span.start
    targets, rows = targets_at(job, first), order_at(job, first + span.start)
    packed = packed_at(job, worker * 2 * SHARD + span.start)
    centre, scale, bits = slot.centre, slot.scale, job.count_bits
    if job.n_planes == 2:
        weights, weight_scale = weights_at(job, first), slot.weight_scale
        for i in range(n):
            packed[i] = (nearest((targets[rows[i]] - centre) * weights[rows[i]] * scale) << bits) + 1
            packed[SHARD + i] = nearest(weights[rows[i]] * weight_scale) + 1
    elif n and rows[n - 1] == n - 1:  # the rows are 0, 1, 2, ..., as at the root
        for i in range(n):
            packed[i] = (nearest((targets[i] - centre) * scale) << bits) + 1
    else:
        for i in range(n):
            packed[i] = (nearest((targets[rows[i]] - centre) * scale) << bits) + 1


@part
def count(job: Any, histogram: int, block: int, shard: int, span: Any, worker: int) -> None:
    """Add the rows that were just quantised to one block of a histogram."""
    first, width = shard * SHARD, min(LANES, job.n_features - block * LANES)
    codes, rows = codes_at(job, block * job.n_rows * LANES + first * width), order_at(job, first + span.start)
    for plane in range(job.n_planes):
        entries = histograms_at(job, ((histogram * job.n_planes + plane) * job.n_blocks + block) * job.height * LANES)
        packed = packed_at(job, (worker * 2 + plane) * SHARD + span.start)
        add_rows(entries, codes, packed, rows, span.stop - span.start, width)


@part
def partition(job: Any, slot: Any, shard: int, span: Any, worker: int) -> int:
    """Move the rows that go left to the front, in order and without a branch. Return where the others start."""
    first, lane = shard * SHARD, slot.feature % LANES
    width = min(LANES, job.n_features - (slot.feature - lane))
    codes = codes_at(job, (slot.feature - lane) * job.n_rows + first * width + lane)
    rows, spare = order_at(job, first + span.start), spare_at(job, worker * SHARD)
    shift = slot.blanks_right  # taking 1 from every code wraps the blanks round to 255
    cut = np.uint8(slot.cut - shift)
    n_left = n_right = 0
    for i in range(span.stop - span.start):
        row = rows[i]
        right: Any = np.uint8(codes[np.int64(row) * width] - shift) > cut
        rows[n_left] = spare[n_right] = row
        n_left += 1 - right
        n_right += right
    for i in range(n_right):
        rows[n_left + i] = spare[i]
    return span.start + n_left


@summing_part
def close(job: Any, node: int, shard: int, span: Any) -> None:
    """Note the rows as a piece of a leaf, with the sums that give its mean."""
    if span.start == span.stop:
        return
    first = shard * SHARD
    targets, weights, order = targets_at(job, first), weights_at(job, first), order_at(job, first)
    total, weight = 0.0, 0.0
    if job.n_planes == 2:
        for i in range(span.start, span.stop):
            total += weights[order[i]] * targets[order[i]]
            weight += weights[order[i]]
    else:
        for i in range(span.start, span.stop):
            total += targets[order[i]]
        weight = span.stop - span.start
    piece = piece_at(job, shard * job.max_pieces + n_pieces_at(job, shard)[0])
    n_pieces_at(job, shard)[0] += 1
    piece.node, piece.start, piece.stop, piece.total, piece.weight = node, span.start, span.stop, total, weight
