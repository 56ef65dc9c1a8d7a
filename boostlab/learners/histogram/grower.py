"""The buffers for growing trees on one table, and the calls that drive the kernels."""

import math
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from boostlab.learners.histogram.binning import BinnedTable
from boostlab.learners.histogram.growth import grow
from boostlab.learners.histogram.layout import (
    AHEAD,
    BUFFERS,
    EXACT_BITS,
    JOB,
    LANES,
    MOST_PIVOTS,
    NODE,
    RESERVE,
    SETTLE,
    SHARD,
    START,
    SWEEP,
    WHOLE_TREE,
    aligned,
)
from boostlab.learners.histogram.leaves import add_leaves, centre_leaves, set_leaves, sum_leaves
from boostlab.learners.histogram.threads import share

MAX_BATCH = 32


class Grower:
    """Grows one tree after another. Each fit has its own, so fits on different threads share nothing."""

    def __init__(
        self,
        table: BinnedTable,
        weight: np.ndarray | None,
        n_workers: int,
        *,
        max_depth: int,
        min_rows: int,
        max_features: int,
        l2: float,
    ) -> None:
        n_blocks, n_rows = len(table.heights), table.n_rows
        n_shards, n_planes, height = -(-n_rows // SHARD), 1 if weight is None else 2, int(table.heights.max())
        max_leaves = max(1, min(2 ** min(max_depth, 40), n_rows // min_rows))
        max_batch = 1 if n_shards == 1 else max(1, min(MAX_BATCH, max_leaves // 2))
        n_slots = min(max_leaves, RESERVE + 2 * max_batch) if n_shards > 1 else min(max_depth, n_rows.bit_length()) + 2
        max_pieces, count_bits = min(max_leaves, SHARD), n_rows.bit_length()
        self.n_rows, self.n_workers = n_rows, n_workers
        self.jobs = np.zeros(1, JOB)
        self.job = self.jobs[0]
        self.buffers: dict[str, np.ndarray] = {}

        settings = {
            "n_rows": n_rows,
            "n_features": len(table.lows),
            "n_blocks": n_blocks,
            "n_shards": n_shards,
            "n_planes": n_planes,
            "height": height,
            "n_slots": n_slots,
            "max_batch": max_batch,
            "max_pieces": max_pieces,
            "n_workers": n_workers,
            "count_bits": count_bits,
            "max_depth": max_depth,
            "min_rows": min_rows,
            "max_features": max_features,
            "l2": l2,
            # Steps in a typical target. It is irrational so that round targets never fall between two steps.
            "resolution": min(2.0**38, 2.0 ** min(EXACT_BITS, 63 - count_bits) / n_rows) * math.pi / 4,
        }
        for name, value in settings.items():
            self.job[name] = value
        for name in ("codes", "heights", "has_blanks", "lows", "highs"):
            self._attach(name, getattr(table, name))
        if weight is not None:
            self._attach("weights", weight)
        sizes = {
            "packed": n_workers * 2 * SHARD,
            "order": n_rows + AHEAD,
            "spare": n_workers * SHARD,
            "histograms": (n_slots + (n_workers - 1) * max_batch) * n_planes * n_blocks * height * LANES,
            "gains": 2 * n_blocks * LANES,
            "cuts": 2 * n_blocks * LANES,
            "stack": n_slots,
            "batch": max_batch,
            "free": n_slots,
            "slots": n_slots,
            "spans": n_slots * n_shards,
            "pieces": n_shards * max_pieces,
            "n_pieces": n_shards,
            "nodes": 2 * max_leaves,
            "masses": 2 * max_leaves,
            "means": 2 * max_leaves,
            "cursors": 2 * max_leaves * n_workers,
        }
        for name, size in sizes.items():
            self._attach(name, aligned(size, BUFFERS[name]))
        self.buffers["gains"][:] = -1
        self._node_bytes = self.buffers["nodes"].view(np.uint8)

    def grow(self, target: np.ndarray, rows: np.ndarray | None, seed: int, purity: float) -> None:
        """Grow a tree on the rising `rows`, or on all. Targets within the share `purity` are equal."""
        if rows is not None and not (rows[0] >= 0 and rows[-1] < self.n_rows and (rows[1:] > rows[:-1]).all()):
            raise ValueError(f"rows must be rising positions below {self.n_rows}.")
        self._attach("targets", self._per_row(target))
        if rows is not None:
            self._attach("bag", rows)
        self.job["n_bag"], self.job["seed"] = self.n_rows if rows is None else len(rows), seed
        self.job["purity"] = purity
        due = grow(self.jobs, WHOLE_TREE if self.n_workers == 1 else START, 0)
        while due:
            share(lambda worker: grow(self.jobs, SWEEP, worker), self.n_workers)
            due = grow(self.jobs, SETTLE, 0)

    def means(self) -> np.ndarray:
        return self.buffers["means"][: self.job["n_nodes"]].copy()

    def sums(self, values: np.ndarray) -> np.ndarray:
        out = np.zeros(self.job["n_nodes"])
        sum_leaves(self.jobs, self._per_row(values), out)
        return out

    def centres(self, values: np.ndarray, level: float, limit: float) -> np.ndarray:
        values, out = self._per_row(values), np.zeros(self.job["n_nodes"])
        grouped = np.empty(self.n_rows * self.job["n_planes"])

        def find(worker: int) -> None:
            centre_leaves(self.jobs, values, level, limit, out, grouped, np.empty(2 * MOST_PIVOTS), worker)

        share(find, self.n_workers)
        return out

    def rows(self) -> Iterator[tuple[int, np.ndarray]]:
        found: dict[int, list[np.ndarray]] = {}
        for shard, pieces in enumerate(self.buffers["pieces"].reshape(self.job["n_shards"], -1)):
            order = self.buffers["order"][shard * SHARD :]
            for node, start, stop, *_ in pieces[: self.buffers["n_pieces"][shard]].tolist():
                found.setdefault(node, []).append(order[start:stop].astype(np.int64) + shard * SHARD)
        return ((node, np.concatenate(found[node])) for node in sorted(found))

    def set_leaves(self, values: np.ndarray, unit: float) -> float:
        if values.shape != (self.job["n_nodes"],):
            raise ValueError(f"The tree has {self.job['n_nodes']} nodes, but the values have shape {values.shape}.")
        return set_leaves(self.jobs, np.ascontiguousarray(values, np.float64), unit)

    def tree(self) -> tuple[bytes, int]:
        """The nodes and the depth of the last tree."""
        return self._node_bytes[: self.job["n_nodes"] * NODE.itemsize].tobytes(), int(self.job["depth"])

    def add_to(self, out: np.ndarray, step: float) -> None:
        """Add `step` times the last tree's predictions to `out`, on the rows that it was grown on."""
        share(lambda worker: add_leaves(self.jobs, out, step, worker), self.n_workers)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A fit in progress holds memory addresses, so it cannot be copied or pickled.")

    def _per_row(self, values: np.ndarray) -> np.ndarray:
        if values.shape != (self.n_rows,):
            raise ValueError(f"HistogramTree fits one target of {self.n_rows} rows, not shape {values.shape}.")
        return np.ascontiguousarray(values, np.float64)

    def _attach(self, name: str, array: np.ndarray) -> None:
        self.buffers[name] = array = np.ascontiguousarray(array, BUFFERS[name])
        self.job[name] = array.ctypes.data
