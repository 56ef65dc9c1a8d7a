"""The buffers for growing trees on one table, and the calls that drive the kernels."""

import functools
import importlib
import math
from collections.abc import Iterator
from types import ModuleType
from typing import NoReturn

import numpy as np

from boostlab.learners.histogram.binning import BinnedTable
from boostlab.learners.histogram.growth import grow
from boostlab.learners.histogram.layout import (
    AHEAD,
    BUFFERS,
    CACHE_LINE,
    DISMISSED,
    EXACT_BITS,
    JOB,
    LANES,
    MOST_PIVOTS,
    NODE,
    RESERVE,
    SHARD,
    aligned,
    cut_into_shards,
)
from boostlab.learners.histogram.leaves import add_leaves, set_leaves
from boostlab.learners.histogram.settings import Limits
from boostlab.learners.histogram.sweep import sweep
from boostlab.learners.histogram.team import run

MAX_BATCH = 32


class Grower:
    """Grows one tree after another. Each fit has its own, so fits on different threads share nothing."""

    def __init__(self, table: BinnedTable, weight: np.ndarray | None, n_workers: int, limits: Limits) -> None:
        max_depth, min_rows, signs = limits.max_depth, limits.min_rows, limits.signs
        n_blocks, n_rows = len(table.has_blanks), table.n_rows
        n_shards, shard_size = cut_into_shards(n_rows)
        n_planes = 1 if weight is None else 2
        plane_size = int(table.line_starts[-1]) * LANES
        max_leaves = max(1, min(2 ** min(max_depth, 40), n_rows // min_rows))
        max_batch = 1 if n_rows <= SHARD else max(1, min(MAX_BATCH, max_leaves // 2))
        n_slots = (
            min(max_leaves, RESERVE + 2 * max_batch) if n_rows > SHARD else min(max_depth, n_rows.bit_length()) + 2
        )
        max_pieces, count_bits = min(max_leaves, shard_size), n_rows.bit_length()
        self.n_rows, self.n_nodes, self.depth = n_rows, 0, 0
        self.jobs = np.zeros(1, JOB)
        self.job = self.jobs[0]
        self.buffers: dict[str, np.ndarray] = {}

        settings = {
            "n_rows": n_rows,
            "n_features": table.n_features,
            "n_blocks": n_blocks,
            "n_shards": n_shards,
            "shard_size": shard_size,
            "sweep": sweep,
            "n_planes": n_planes,
            "plane_size": plane_size,
            "is_sparse": bool(table.sparse_buffers),
            "is_plain": weight is None and signs is None and not limits.l2,
            "n_slots": n_slots,
            "max_batch": max_batch,
            "max_pieces": max_pieces,
            "n_workers": n_workers,
            "count_bits": count_bits,
            "max_depth": max_depth,
            "min_rows": min_rows,
            "max_features": limits.max_features,
            "l2": limits.l2,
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
            "centres": 2 * max_leaves,
            "grouped": n_planes * n_rows,
            "pivots": n_workers * 2 * MOST_PIVOTS,
            "signals": DISMISSED + 1,
            "cursors": 4 * max_leaves * n_workers,
        }
        self._allocate(sizes)
        self.buffers["gains"][:] = -1
        self._node_bytes = self.buffers["nodes"].view(np.uint8).data
        self.buffers["signals"][:] = 0
        self.helpers = self.pools = None
        if n_workers > 1:
            from boostlab.learners.histogram.helper import Helpers

            self.helpers = Helpers(self.jobs, self.buffers["signals"])
        if signs is not None:
            from boostlab.learners.histogram.monotone import Pools

            self.buffers["signs"][: len(signs)] = signs
            self.pools = Pools(self.jobs, 2 * max_leaves)

    def grow(self, target: np.ndarray, rows: np.ndarray | None, seed: int, purity: float) -> None:
        """Grow a tree on the rising `rows`, or on all. Targets within the share `purity` are equal."""
        if rows is not None and not (rows[0] >= 0 and rows[-1] < self.n_rows and (rows[1:] > rows[:-1]).all()):
            raise ValueError(f"rows must be rising positions below {self.n_rows}.")
        if rows is not None:
            self._attach("bag", rows)
        n_bag = self.n_rows if rows is None else len(rows)
        self.n_nodes, self.depth = grow(self.jobs, self._hand_over(target), n_bag, seed, purity)
        if self.pools:
            self.pools.start()

    def means(self) -> np.ndarray:
        return self.buffers["means"][: self.n_nodes].copy()

    def sums(self, values: np.ndarray) -> np.ndarray:
        totals, out = _kernels("totals"), np.zeros(self.n_nodes)
        totals.sum_leaves(self.jobs, totals.sum_pieces, self._hand_over(values), out)
        return out

    def centres(self, values: np.ndarray, level: float, limit: float) -> np.ndarray:
        run(self.jobs, _kernels("centres").centre_leaves, self._hand_over(values), level, limit)
        return self.buffers["centres"][: self.n_nodes].copy()

    def log_shifts(self, expected: np.ndarray, event: float, limit: float) -> np.ndarray:
        out = self.sums(expected)
        _kernels("shifts").shift_logs(self.jobs, out, event, limit)
        return out

    def logit_shifts(self, chances: np.ndarray, event: float, limit: float) -> np.ndarray:
        run(self.jobs, _kernels("shifts").shift_logits, self._hand_over(chances), event, limit)
        return self.buffers["centres"][: self.n_nodes].copy()

    def rows(self) -> Iterator[tuple[int, np.ndarray]]:
        found: dict[int, list[np.ndarray]] = {}
        for shard, pieces in enumerate(self.buffers["pieces"].reshape(self.job["n_shards"], -1)):
            first = shard * self.job["shard_size"]
            order = self.buffers["order"][first:]
            for node, start, stop, *_ in pieces[: self.buffers["n_pieces"][shard]].tolist():
                found.setdefault(node, []).append(order[start:stop].astype(np.int64) + first)
        return ((node, np.sort(np.concatenate(found[node]), kind="stable")) for node in sorted(found))

    def set_leaves(self, values: np.ndarray, unit: float) -> tuple[float, bool]:
        """The mean square of the leaves, and whether any had to be pooled."""
        if values.shape != (self.n_nodes,):
            raise ValueError(f"The tree has {self.n_nodes} nodes, but the values have shape {values.shape}.")
        mean_square = set_leaves(self.jobs, np.ascontiguousarray(values, np.float64), unit)
        if not (self.pools and self.pools.enforce()):
            return mean_square, False
        masses, nodes = self.buffers["masses"][: len(values)], self.buffers["nodes"][: len(values)]
        return float(masses @ nodes["value"] ** 2 / masses.sum()), True

    def tree(self) -> tuple[bytes, int]:
        """The nodes and the depth of the last tree."""
        if self.pools:
            self.pools.enforce()
        return self._node_bytes[: self.n_nodes * NODE.itemsize].tobytes(), self.depth

    def add_to(self, out: np.ndarray, step: float) -> None:
        """Add `step` times the last tree's predictions to `out`, on the rows that it was grown on."""
        if not out.flags.carray or out.dtype != np.float64:
            raise ValueError("Predictions can be added only to a writable, contiguous array of float64.")
        run(self.jobs, add_leaves, self._hand_over(out), step, 0.0)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A fit in progress holds memory addresses, so it cannot be copied or pickled.")

    def _hand_over(self, values: np.ndarray) -> np.ndarray:
        """Make the values, and any helpers, ready for a kernel."""
        if values.shape != (self.n_rows,):
            raise ValueError(f"HistogramTree fits one target of {self.n_rows} rows, not shape {values.shape}.")
        if self.helpers:
            self.helpers.summon()
        return np.ascontiguousarray(values, np.float64)

    def _allocate(self, sizes: dict[str, int]) -> None:
        """Make these buffers in one block of memory, each from the start of a cache line."""
        n_lines = [size * BUFFERS[name].itemsize // CACHE_LINE + 1 for name, size in sizes.items()]
        memory = aligned(CACHE_LINE * sum(n_lines), np.dtype("u1"))
        address, start = memory.ctypes.data, 0
        for (name, size), lines in zip(sizes.items(), n_lines, strict=True):
            self.buffers[name] = np.ndarray(size, BUFFERS[name], memory, start)
            self.job[name] = address + start
            start += CACHE_LINE * lines

    def _attach(self, name: str, array: np.ndarray) -> None:
        self.buffers[name] = array = np.ascontiguousarray(array, BUFFERS[name])
        self.job[name] = array.ctypes.data


@functools.cache
def _kernels(name: str) -> ModuleType:
    """A module that only some losses need. An import statement would cost a microsecond at every stage."""
    return importlib.import_module(f"{__package__}.{name}")
