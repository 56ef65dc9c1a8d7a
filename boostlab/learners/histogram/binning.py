"""Turning X into one byte for each cell, or where most cells are zero, for each of the others."""

import numpy as np
from scipy import sparse

from boostlab.learners.histogram.bins import encode, find_bins
from boostlab.learners.histogram.cells import (
    Runs,
    find_runs,
    index_cells,
    nonzero_cells,
    only_columns,
    tidy_columns,
    with_whole_first_column,
)
from boostlab.learners.histogram.layout import CHUNK, CODES, EQUAL_WEIGHTS, LANES, Matrix, starts_of
from boostlab.learners.histogram.threads import share

SAMPLE = 100_000  # rows enough to place 255 quantiles
GLANCE = 128  # rows enough to tell which blocks are sparse
MOST_FILLED = 0.2  # with more cells than this that are not zero, a block is quicker to count whole


class BinnedTable:
    """The codes of X, and the range of values that each code stands for. `layout.BUFFERS` describes the arrays."""

    def __init__(self, X: Matrix, weight: np.ndarray | None, max_bins: int, n_workers: int) -> None:
        self.n_rows, self.n_features = n_rows, n_features = X.shape
        self.weight, self.max_bins, self.n_workers = weight, max_bins, n_workers
        self.sample = None
        if n_rows > SAMPLE:
            self.sample = np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE, replace=False))
        firsts = np.arange(0, n_features, LANES)
        widths = np.minimum(LANES, n_features - firsts)
        is_sparse = np.add.reduceat(_filled_shares(X), firsts) < MOST_FILLED * widths
        in_sparse = np.repeat(is_sparse, widths)
        if sparse.issparse(X):
            X = tidy_columns(X)
            cells = only_columns(X, in_sparse)
        else:
            cells = nonzero_cells(X, in_sparse) if in_sparse.any() else None

        room = np.full(n_features, CODES)
        if cells is not None:
            runs = find_runs(cells, weight)
            room[in_sparse] = np.minimum(np.diff(runs.starts)[in_sparse] + 1, CODES)
        self.edge_starts = starts_of(room)
        self.lows, self.highs = np.full((2, self.edge_starts[-1]), np.inf)
        self.highs[self.edge_starts[:-1]] = -np.inf
        self.n_bins = np.zeros(len(firsts) * LANES, np.int64)
        self.has_blanks = np.zeros(len(firsts), np.int64)
        self.code_starts = starts_of(np.where(is_sparse, 0, widths * n_rows))
        self.codes = np.empty(self.code_starts[-1], np.uint8)
        self.code_starts[:-1][is_sparse] = -1

        for block in np.flatnonzero(~is_sparse).tolist():
            columns = X[:, block * LANES : (block + 1) * LANES]
            self._bin_block(block, columns if isinstance(columns, np.ndarray) else columns.toarray())
        self.sparse_buffers: dict[str, np.ndarray] = {}
        listed = self._bin_sparse(cells, runs, in_sparse) if cells is not None and in_sparse.any() else None
        self.line_starts = starts_of(self.n_bins.reshape(-1, LANES).max(axis=1) + 1)
        if listed is not None:
            self.sparse_buffers |= index_cells(listed, self.line_starts)

    def _bin_block(self, block: int, columns: np.ndarray) -> None:
        first, width = block * LANES, columns.shape[1]
        codes = self.codes[self.code_starts[block] :][: columns.size]
        highs = self.highs[self.edge_starts[first] : self.edge_starts[first + width]].reshape(width, CODES)

        def cut_columns(worker: int) -> None:
            for lane in range(worker, width, self.n_workers):
                self._cut_sample(first + lane, columns[:, lane])

        def encode_rows(worker: int) -> None:
            start, stop = self.n_rows * worker // self.n_workers, self.n_rows * (worker + 1) // self.n_workers
            encode(columns[start:stop], highs, codes[start * width :], np.empty(CHUNK))

        share(cut_columns, self.n_workers)
        share(encode_rows, self.n_workers)
        self.has_blanks[block] = codes.min() == 0

    def _cut_sample(self, feature: int, column: np.ndarray) -> None:
        if self.sample is not None:
            is_exact = self._cut(
                feature, column[self.sample], None if self.weight is None else self.weight[self.sample]
            )
            if not is_exact:
                return
            self._highs(feature)[1:] = np.inf  # the sample may have missed a rare value
        self._cut(feature, column.copy(), self.weight)

    def _cut(self, feature: int, values: np.ndarray, weight: np.ndarray | None) -> bool:
        """Find a feature's bins, and return whether each is one value. `values` may be reordered."""
        if weight is None:
            values.sort()
            weight = EQUAL_WEIGHTS
        else:
            order = values.argsort()
            values, weight = values[order], weight[order]
        start = self.edge_starts[feature]
        self.n_bins[feature], is_exact = find_bins(values, weight, self.max_bins, self.lows[start:], self.highs[start:])
        return is_exact

    def _highs(self, feature: int) -> np.ndarray:
        return self.highs[self.edge_starts[feature] : self.edge_starts[feature + 1]]

    def _bin_sparse(self, cells: sparse.csc_array, runs: Runs, in_sparse: np.ndarray) -> sparse.csc_array:
        """The codes of the listed cells in the sparse blocks."""
        codes, starts = np.ones(len(runs.values), np.uint8), runs.starts.tolist()
        for feature in np.flatnonzero(in_sparse).tolist():
            start, stop = starts[feature], starts[feature + 1]
            present = slice(start, stop if runs.masses[stop - 1] else stop - 1)
            self._cut(feature, runs.values[present], runs.masses[present])
            codes[start:stop] = self._highs(feature).searchsorted(runs.values[start:stop])
        blanks = np.flatnonzero(np.isnan(runs.values))
        codes[blanks] = 0
        self.has_blanks[(runs.starts.searchsorted(blanks, "right") - 1) // LANES] = 1
        zero_codes = self.sparse_buffers["zero_codes"] = np.ones(len(self.n_bins), np.uint8)
        zero_codes[: self.n_features] = codes[runs.starts[1:] - 1]
        coded = sparse.csc_array((codes.repeat(runs.lengths), cells.indices, cells.indptr), cells.shape)
        return with_whole_first_column(coded, zero_codes[0]) if in_sparse[0] else coded


def _filled_shares(X: Matrix) -> np.ndarray:
    """Roughly what share of each column is not zero."""
    rows = X[:: max(1, X.shape[0] // GLANCE)]
    return (rows != 0).sum(axis=0) / rows.shape[0]
