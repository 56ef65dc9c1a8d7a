"""The passes over a node's rows in one shard: quantising, counting, partitioning and closing a leaf."""

import numpy as np

from boostlab.learners.histogram.compiler import part, small_part, summing_part
from boostlab.learners.histogram.intrinsics import (
    add_rows,
    code_starts_at,
    codes_at,
    column_codes_at,
    column_rows_at,
    column_starts_at,
    histograms_at,
    line_starts_at,
    n_pieces_at,
    nearest,
    order_at,
    packed_at,
    piece_at,
    row_entries_at,
    row_positions_at,
    row_starts_at,
    spare_at,
    unpacked_at,
    values_at,
    weights_at,
    zero_codes_at,
)
from boostlab.learners.histogram.layout import LANES, SHARD, Job, Slot, Span, Whole


@part
def quantise(job: Job, slot: Slot, shard: int, span: Span, worker: int) -> None:
    """Turn the rows' targets and weights into integers, whose sums are exact in any order."""
    first, n = shard * job.shard_size, span.stop - span.start
    targets, rows = values_at(job, first), order_at(job, first + span.start)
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


@small_part
def _add_listed(job: Job, entries: np.ndarray, first: int, packed: np.ndarray, rows: np.ndarray, n: int) -> None:
    starts, listed, positions = row_starts_at(job, first), row_entries_at(job, 0), row_positions_at(job, 0)
    if n and rows[n - 1] == n - 1:  # one loop, as the processor cannot foresee where each row's cells end
        for k in range(starts[0], starts[n]):
            entries[listed[k]] += packed[positions[k]]
        return
    for i in range(n):
        value = packed[i]
        for k in range(starts[rows[i]], starts[rows[i] + 1]):
            entries[listed[k]] += value


@part
def count(job: Job, histogram: int, block: int, shard: int, span: Span, worker: int) -> None:
    """Add the rows that were just quantised to one block of a histogram. Block `n_blocks` is all the sparse ones."""
    first, n, start = shard * job.shard_size, span.stop - span.start, code_starts_at(job, block)[0]
    rows, width = order_at(job, first + span.start), min(LANES, job.n_features - block * LANES)
    for plane in range(job.n_planes if start >= 0 else 0):
        entries = histograms_at(job, (histogram * job.n_planes + plane) * job.plane_size)
        packed = packed_at(job, (worker * 2 + plane) * SHARD + span.start)
        if block < job.n_blocks:
            lines = histograms_at(
                job, (histogram * job.n_planes + plane) * job.plane_size + line_starts_at(job, block)[0] * LANES
            )
            add_rows(lines, codes_at(job, start + first * width), packed, rows, n, width)
        else:
            _add_listed(job, entries, first, packed, rows, n)


@part
def partition(job: Job, slot: Slot, shard: int, span: Span, worker: int) -> int:
    """Move the rows that go left to the front, in order and without a branch. Return where the others start."""
    first, lane, start = shard * job.shard_size, slot.feature % LANES, code_starts_at(job, slot.feature // LANES)[0]
    width = min(LANES, job.n_features - (slot.feature - lane))
    codes = codes_at(job, start + first * width + lane)
    if start < 0:
        codes, width, zero = unpacked_at(job, worker * SHARD), 1, zero_codes_at(job, slot.feature)[0]
        for i in range(min(job.shard_size, job.n_rows - first)):
            codes[i] = zero
        listed = column_starts_at(job, slot.feature * job.n_shards + shard)
        for k in range(listed[0], listed[1]):
            codes[column_rows_at(job, k)[0]] = column_codes_at(job, k)[0]
    rows, spare = order_at(job, first + span.start), spare_at(job, worker * SHARD)
    shift = slot.blanks_right  # taking 1 from every code wraps the blanks round to 255
    cut = np.uint8(slot.cut - shift)
    n_left = n_right = 0
    for i in range(span.stop - span.start):
        row = rows[i]
        right = bool(np.uint8(codes[np.int64(row) * width] - shift) > cut)
        rows[n_left] = spare[n_right] = row
        n_left += 1 - right
        n_right += right
    for i in range(n_right):
        rows[n_left + i] = spare[i]
    return span.start + n_left


@summing_part
def sum_piece(job: Job, shard: int, piece: np.record) -> None:
    """Set the piece's total of the job's values, and its weight."""
    first = shard * job.shard_size
    values, weights, order = values_at(job, first), weights_at(job, first), order_at(job, first)
    total, weight = 0.0, 0.0
    if job.n_planes == 2:
        for i in range(piece.start, piece.stop):
            total += weights[order[i]] * values[order[i]]
            weight += weights[order[i]]
    else:
        for i in range(piece.start, piece.stop):
            total += values[order[i]]
        weight = piece.stop - piece.start
    piece.total, piece.weight = total, weight


@part
def close(job: Job, node: Whole, shard: int, span: Span) -> None:
    """Note the rows as a piece of a leaf, with the sums that give its mean."""
    if span.start < span.stop:
        piece = piece_at(job, shard * job.max_pieces + n_pieces_at(job, shard)[0])
        n_pieces_at(job, shard)[0] += 1
        piece.node, piece.start, piece.stop = node, span.start, span.stop
        sum_piece(job, shard, piece)
