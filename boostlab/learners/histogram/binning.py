"""Turning X into one byte for each cell."""

import numpy as np

from boostlab.learners.histogram.bins import encode, find_bins
from boostlab.learners.histogram.layout import CHUNK, CODES, EQUAL_WEIGHTS, LANES
from boostlab.learners.histogram.threads import share

SAMPLE = 100_000  # rows enough to place 255 quantiles


class BinnedTable:
    """The codes of X, and the range of values that each code stands for."""

    def __init__(self, X: np.ndarray, weight: np.ndarray | None, max_bins: int, n_workers: int) -> None:
        n_rows, n_features = X.shape
        n_blocks = -(-n_features // LANES)
        self.lows, self.highs = np.full((2, n_features, CODES), np.inf)
        self.highs[:, 0] = -np.inf
        self.codes = np.empty(X.size, np.uint8)
        self.n_rows = n_rows
        n_bins = np.zeros(n_blocks * LANES, np.int64)
        sample = np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE, replace=False)) if n_rows > SAMPLE else None

        def cut_columns(worker: int) -> None:
            for j in range(worker, n_features, n_workers):
                n_bins[j], exact = self._cut(j, X[:, j], weight, sample, max_bins)
                if exact and sample is not None:  # the sample may have missed a rare value
                    n_bins[j], _ = self._cut(j, X[:, j], weight, None, max_bins)

        def encode_rows(worker: int) -> None:
            start, stop = n_rows * worker // n_workers, n_rows * (worker + 1) // n_workers
            encode(X, self.highs, self.codes, np.empty(CHUNK), start, stop)

        share(cut_columns, n_workers)
        share(encode_rows, n_workers)
        self.heights = n_bins.reshape(n_blocks, LANES).max(axis=1) + 1
        starts = np.arange(n_blocks) * LANES * n_rows
        self.has_blanks = np.minimum.reduceat(self.codes, starts) == 0

    def _cut(
        self, j: int, column: np.ndarray, weight: np.ndarray | None, rows: np.ndarray | None, max_bins: int
    ) -> tuple[int, bool]:
        column = column.copy() if rows is None else column[rows]
        if weight is None:
            column.sort()
            weight = EQUAL_WEIGHTS
        else:
            order = column.argsort()
            column, weight = column[order], weight[order if rows is None else rows[order]]
        filled = column.searchsorted(np.nan)
        self.highs[j, 1:] = np.inf
        return find_bins(column[:filled], weight[:filled], max_bins, self.lows[j], self.highs[j])
