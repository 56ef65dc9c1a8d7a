"""The memory that Python and the kernels share while a tree grows.

Rows are cut into shards that fit the processor's cache, and columns into blocks of eight, one for each lane of a
vector. A cell's code is 0 for a blank and its bin, from 1, otherwise. A histogram entry is one integer: the sum of
the quantised targets, shifted left, plus the number of rows. With weights, a second plane holds their sums.

A block whose cells are mostly zero is sparse: only its other cells are listed and counted, and the bin of the zeros
gets what is left of the node's total.
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse

Matrix: TypeAlias = np.ndarray | sparse.csr_array | sparse.csc_array  # of float64
Job: TypeAlias = np.record  # one JOB
Slot: TypeAlias = np.record  # one SLOT
Span: TypeAlias = np.record  # one SPAN
# Kernels pass constants as numpy's types, or numba would compile the callee once more for each constant.
Whole: TypeAlias = int | np.int64
Flag: TypeAlias = bool | np.bool_

CACHE_LINE = 64  # bytes
LANES = 8
CODES = 256
SHARD = 32_768  # the most rows in a shard: a row's position in its shard fits 16 bits
ROWS_PER_THREAD = 5000  # fewer do not repay moving a histogram between cores
CHUNK = 256  # rows that are encoded, or go down a tree, together
AHEAD = 24  # how many rows ahead their codes are fetched
RESERVE = 32  # growing one node at a time, smaller child first, needs at most log2(rows) further slots
EXACT_BITS = 51  # integers below 2 ** 51 become floats in two vector instructions on any processor
MOST_PIVOTS = 256  # the largest sample from which a selection takes its pivots
SLACK = 1e-12  # sums of weights that differ by less than this share of the total are equal
LARGEST = np.finfo(np.float64).max  # the threshold that splits blanks from all the rest
EQUAL_WEIGHTS = np.empty(0)  # how a kernel is told that there are no weights


def _record(whole: str = "", real: str = "") -> np.dtype:
    return np.dtype([(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()], align=True)


# A row goes to node `left + 1` if its value is above the threshold, and else to `left`. A leaf points to itself.
NODE = np.dtype(
    [(name, "<f8") for name in ("threshold", "value", "gain")]
    + [(name, "<u4") for name in ("left", "feature", "blanks_right", "rows")],
    align=True,
)

# A node that is still growing. It owns a histogram, and a span of `order` in each shard.
SLOT = _record(
    whole="node depth total weight feature cut blanks_right left_total left_weight sibling",
    real="centre scale weight_scale gain",  # quantised target = (target - centre) * weight * scale
)
SPAN = _record(whole="start stop")
# The rows of one leaf in one shard.
PIECE = _record(whole="node start stop", real="total weight")

BUFFERS: dict[str, np.dtype] = {
    "codes": np.dtype("u1"),  # [dense block, row, lane]; the last block has only the lanes that it needs
    "code_starts": np.dtype("i8"),  # [block]: where its codes start, or -1 if it is sparse
    "line_starts": np.dtype("i8"),  # [block]: its first line in a histogram. It has a line for each code
    "has_blanks": np.dtype("i8"),  # [block]
    "edge_starts": np.dtype("i8"),  # [feature]: where its lows and highs start
    "lows": np.dtype("f8"),  # [feature, code]: where the bin begins
    "highs": np.dtype("f8"),  # [feature, code]: where it ends
    "signs": np.dtype("f8"),  # [feature]: 1 if the tree must rise with it, -1 if it must fall, else 0
    "zero_codes": np.dtype("u1"),  # [feature]: in a sparse block, the code of the cells that are not listed
    "row_starts": np.dtype("u8"),  # [row]: where its entries start
    "row_entries": np.dtype("u4"),  # [listed cell, by row]: the entry of a histogram that it adds to
    "row_positions": np.dtype("u2"),  # [listed cell, by row]: its position in the shard
    "column_starts": np.dtype("i8"),  # [feature, shard]: where its cells start in the next two
    "column_rows": np.dtype("u2"),  # [listed cell, by column]: its position in the shard
    "column_codes": np.dtype("u1"),  # [listed cell, by column]
    "unpacked": np.dtype("u1"),  # [worker, position]: the codes of the sparse feature that is being split
    "values": np.dtype("f8"),  # [row]: the targets, or what another task works on
    "weights": np.dtype("f8"),  # [row]
    "bag": np.dtype("i8"),  # the rising rows to fit, when not all
    "packed": np.dtype("i8"),  # [worker, plane, position]: what each row of a shard adds to a histogram
    "order": np.dtype("u2"),  # [row]: positions in the shard, grouped by node
    "spare": np.dtype("u2"),  # [worker, position]
    "histograms": np.dtype("i8"),  # [slot, plane, line, lane]; extra workers' own follow the slots'
    "gains": np.dtype("f8"),  # [side for blanks, feature]
    "cuts": np.dtype("i8"),  # [side for blanks, feature]
    "stack": np.dtype("i8"),  # slots whose split is chosen but not made
    "batch": np.dtype("i8"),  # slots being split
    "free": np.dtype("i8"),
    "slots": SLOT,
    "spans": SPAN,  # [slot, shard]
    "pieces": PIECE,  # [shard, piece]
    "n_pieces": np.dtype("i8"),  # [shard]
    "nodes": NODE,
    "masses": np.dtype("f8"),  # [node]: a leaf's total weight
    "means": np.dtype("f8"),  # [node]: a leaf's mean target, before the penalty
    "centres": np.dtype("f8"),  # [node]: a leaf's quantile or clipped mean
    "grouped": np.dtype("f8"),  # [plane, row]: values and weights, grouped by leaf
    "pivots": np.dtype("f8"),  # [worker, 2, MOST_PIVOTS]
    "signals": np.dtype("i8"),
    "cursors": np.dtype("i8"),  # [worker, 2, node]: where a leaf's next value goes, and how many it has
}

# The addresses of the buffers, then the settings, then the progress of the tree and the task that threads are sharing.
# `sweep`, `give_way` and `task` are the addresses of functions; `first` and `second` are the numbers that a task takes.
JOB = _record(
    whole=" ".join(BUFFERS)
    + " n_rows n_features n_blocks n_shards shard_size n_planes plane_size is_sparse n_slots max_batch max_pieces"
    + " n_workers is_plain count_bits max_depth min_rows max_features sweep give_way"
    + " n_bag seed n_nodes depth n_stack n_batch n_free fresh task n_shares",
    real="l2 purity resolution root_scale root_weight_scale first second",
)

# The places of the signals between threads, each on its own cache line.
UNCLAIMED, DONE, DISMISSED = 0, 8, 16


def cut_into_shards(n_rows: int) -> tuple[int, int]:
    """How many shards, and their size. Both depend on the rows alone, so that sums do not depend on the threads."""
    count = max(-(-n_rows // SHARD), min(8, n_rows // ROWS_PER_THREAD))
    count += count % 2 if count > 1 else 0
    return count, -(-n_rows // count)


def aligned(size: int, dtype: np.dtype) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(size * dtype.itemsize + CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % CACHE_LINE
    return raw[skip : skip + size * dtype.itemsize].view(dtype)


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Where each of some adjacent stretches starts, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts
