"""Turning X into one byte for each cell, or where most cells are zero, for each of the others."""

import numpy as np
from scipy import sparse

from boostlab.learners.histogram.bins import encode, find_bins
from boostlab.learners.histogram.layout import CHUNK, CODES, EQUAL_WEIGHTS, LANES, Matrix, cut_into_shards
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
            X = _tidy_columns(X)
            cells = _only(X, in_sparse)
        else:
            cells = _nonzero_cells(X, in_sparse) if in_sparse.any() else None

        room = np.full(n_features, CODES)
        if cells is not None:
            room[in_sparse] = np.minimum(np.diff(cells.indptr)[in_sparse] + 2, CODES)
        self.edge_starts = _starts(room)
        self.lows, self.highs = np.full((2, self.edge_starts[-1]), np.inf)
        self.highs[self.edge_starts[:-1]] = -np.inf
        self.n_bins = np.zeros(len(firsts) * LANES, np.int64)
        self.has_blanks = np.zeros(len(firsts), np.int64)
        self.code_starts = _starts(np.where(is_sparse, 0, widths * n_rows))
        self.codes = np.empty(self.code_starts[-1], np.uint8)
        self.code_starts[:-1][is_sparse] = -1

        for block in np.flatnonzero(~is_sparse).tolist():
            columns = X[:, block * LANES : (block + 1) * LANES]
            self._bin_block(block, columns if isinstance(columns, np.ndarray) else columns.toarray())
        self.sparse_buffers: dict[str, np.ndarray] = {}
        listed = self._bin_sparse(cells, in_sparse) if cells is not None and in_sparse.any() else None
        self.line_starts = _starts(self.n_bins.reshape(-1, LANES).max(axis=1) + 1)
        if listed is not None:
            self._index(listed)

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

    def _bin_sparse(self, cells: sparse.csc_array, in_sparse: np.ndarray) -> sparse.csc_array:
        """The codes of the listed cells in the sparse blocks. All the zeros of a column count as one heavy value."""
        counts, ends = np.diff(cells.indptr), cells.indptr[1:]
        features = np.repeat(np.arange(self.n_features), counts)
        listed = np.ones(cells.nnz) if self.weight is None else self.weight[cells.indices]
        total = self.n_rows if self.weight is None else self.weight.sum()
        unlisted = np.maximum(total - np.bincount(features, listed, self.n_features), total * 1e-16)
        values, masses = np.insert(cells.data, ends, 0.0), np.insert(listed, ends, unlisted)
        starts, codes = _starts(counts + 1), np.ones(len(values), np.uint8)
        for feature in np.flatnonzero(in_sparse).tolist():
            start, stop = starts[feature : feature + 2].tolist()
            present = slice(start, min(stop, start + self.n_rows))  # a full column has no zero
            self._cut(feature, values[present], masses[present])
            codes[start:stop] = self._highs(feature).searchsorted(values[start:stop])

        zero_codes = self.sparse_buffers["zero_codes"] = np.ones(len(self.n_bins), np.uint8)
        zero_codes[: self.n_features] = codes[starts[1:] - 1]
        codes, is_blank = np.delete(codes, starts[1:] - 1), np.isnan(cells.data)
        codes[is_blank] = 0
        self.has_blanks[features[is_blank] // LANES] = 1
        coded = sparse.csc_array((codes, cells.indices, cells.indptr), cells.shape)
        return _with_whole_first_column(coded, zero_codes[0]) if in_sparse[0] else coded

    def _index(self, listed: sparse.csc_array) -> None:
        """List the cells by row, to count them, and by column and shard, to split on them."""
        features = np.repeat(np.arange(self.n_features), np.diff(listed.indptr))
        entries = (self.line_starts[features // LANES] + listed.data) * LANES + features % LANES
        by_row = sparse.csc_array((entries.astype(np.uint32), listed.indices, listed.indptr), listed.shape).tocsr()
        n_shards, size = cut_into_shards(self.n_rows)
        counts = np.bincount(features * n_shards + listed.indices // size, minlength=self.n_features * n_shards)
        self.sparse_buffers |= {
            "row_starts": by_row.indptr,
            "row_entries": by_row.data,
            "column_starts": _starts(counts),
            "column_rows": listed.indices % size,
            "column_codes": listed.data,
        }


def _starts(sizes: np.ndarray) -> np.ndarray:
    """Where each of some adjacent stretches starts, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def _filled_shares(X: Matrix) -> np.ndarray:
    """Roughly what share of each column is not zero."""
    rows = X[:: max(1, X.shape[0] // GLANCE)]
    return (rows != 0).sum(axis=0) / rows.shape[0]


def _tidy_columns(X: sparse.sparray) -> sparse.csc_array:
    columns = X.tocsc(copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def _only(X: sparse.csc_array, wanted: np.ndarray) -> sparse.csc_array:
    """X with all but the wanted columns emptied."""
    if wanted.all():
        return X
    counts = np.diff(X.indptr)
    kept = np.repeat(wanted, counts)
    return sparse.csc_array((X.data[kept], X.indices[kept], _starts(counts * wanted)), X.shape)


def _with_whole_first_column(codes: sparse.csc_array, zero_code: int) -> sparse.csc_array:
    """A node's totals are read from the first column, so it must list every row."""
    n_rows, n_listed = codes.shape[0], codes.indptr[1]
    first = np.full(n_rows, zero_code, np.uint8)
    first[codes.indices[:n_listed]] = codes.data[:n_listed]
    rows = np.concatenate([np.arange(n_rows, dtype=codes.indices.dtype), codes.indices[n_listed:]])
    starts = np.concatenate([[0], codes.indptr[1:] + (n_rows - n_listed)])
    return sparse.csc_array((np.concatenate([first, codes.data[n_listed:]]), rows, starts), codes.shape)


def _nonzero_cells(X: np.ndarray, wanted: np.ndarray) -> sparse.csc_array:
    """Of the wanted columns. The search follows the order of X in memory."""
    filled = X != 0
    filled[:, ~wanted] = False
    if filled.flags.c_contiguous:
        rows, columns = np.divmod(np.flatnonzero(filled), X.shape[1])
    else:
        columns, rows = np.divmod(np.flatnonzero(filled.T), X.shape[0])
    return sparse.csc_array((X[rows, columns], (rows, columns)), X.shape)
