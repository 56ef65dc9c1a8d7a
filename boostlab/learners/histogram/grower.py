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
from boostlab.learners.histogram.leaves import add_leaves, set_leaves, sum_leaves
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
        signs: np.ndarray | None,
    ) -> None:
        n_blocks, n_rows = len(table.has_blanks), table.n_rows
        n_shards, n_planes = -(-n_rows // SHARD), 1 if weight is None else 2
        plane_size = int(table.line_starts[-1]) * LANES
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
            "n_features": table.n_features,
            "n_blocks": n_blocks,
            "n_shards": n_shards,
            "n_planes": n_planes,
            "plane_size": plane_size,
            "is_sparse": bool(table.sparse_buffers),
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
        for name in ("codes", "code_starts", "line_starts", "has_blanks", "edge_starts", "lows", "highs"):
            self._attach(name, getattr(table, name))
        for name, array in table.sparse_buffers.items():
            self._attach(name, array)
        self._attach("signs", np.zeros(n_blocks * LANES))
        if weight is not None:
            self._attach("weights", weight)
        sizes = {
            "packed": n_workers * 2 * SHARD,
            "order": n_rows + AHEAD,
            "spare": n_workers * SHARD,
            "unpacked": n_workers * SHARD,
            "histograms": (n_slots + (n_workers - 1) * max_batch) * n_planes * plane_size,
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
            "cursors": 4 * max_leaves * n_workers,
        }
        for name, size in sizes.items():
            self._attach(name, aligned(size, BUFFERS[name]))
        self.buffers["gains"][:] = -1
        self._node_bytes = self.buffers["nodes"].view(np.uint8)
        self.pools = None
        if signs is not None:
            from boostlab.learners.histogram.monotone import Pools

            self.buffers["signs"][: len(signs)] = signs
            self.pools = Pools(self.jobs, 2 * max_leaves)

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
        if self.pools:
            self.pools.start()

    def means(self) -> np.ndarray:
        return self.buffers["means"][: self.job["n_nodes"]].copy()

    def sums(self, values: np.ndarray) -> np.ndarray:
        out = np.zeros(self.job["n_nodes"])
        sum_leaves(self.jobs, self._per_row(values), out)
        return out

    def centres(self, values: np.ndarray, level: float, limit: float) -> np.ndarray:
        from boostlab.learners.histogram.centres import centre_leaves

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
        return ((node, np.sort(np.concatenate(found[node]), kind="stable")) for node in sorted(found))

    def set_leaves(self, values: np.ndarray, unit: float) -> float:
        if values.shape != (self.job["n_nodes"],):
            raise ValueError(f"The tree has {self.job['n_nodes']} nodes, but the values have shape {values.shape}.")
        mean_square = set_leaves(self.jobs, np.ascontiguousarray(values, np.float64), unit)
        if self.pools:
            self.pools.enforce()
            masses, nodes = self.buffers["masses"][: len(values)], self.buffers["nodes"][: len(values)]
            mean_square = float(masses @ nodes["value"] ** 2 / masses.sum())
        return mean_square

    def tree(self) -> tuple[bytes, int]:
        """The nodes and the depth of the last tree."""
        if self.pools:
            self.pools.enforce()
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
