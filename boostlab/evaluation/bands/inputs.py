"""The numbers from which a band's width is predicted."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import norm

from boostlab.aliases import Array, Table
from boostlab.boosting.splits import Splitter
from boostlab.features.columns import as_frame, column_kind, column_numbers, unplain_positions
from boostlab.features.encoding import TableEncoder

MOST_COLUMNS = 64


class BandInputs:
    """The dates in seconds, which the encoder keeps within their range, and then the encoded columns.

    Of a wide table it keeps those that go most with the `misses` of the base, or with their size.
    """

    def fit_transform(self, X: Table, misses: Array, splitter: Splitter) -> Array:
        self.encoder = TableEncoder("trees", fill=not sparse.issparse(X), scale=False)
        encoded = self.encoder.fit_transform(X, misses, splitter=splitter)
        self.kept = _most_related(encoded, np.c_[misses, np.sqrt(np.abs(misses))])
        self.dates = {} if sparse.issparse(X) else _median_dates(X)
        return self._joined(X, encoded)

    def transform(self, X: Table) -> Array:
        return self._joined(X, self.encoder.transform(X))

    def _joined(self, X: Table, encoded: Array) -> Array:
        times = [np.nan_to_num(_seconds(X, j), nan=median) for j, median in self.dates.items()]
        return np.column_stack([*times, np.nan_to_num(as_frame(encoded[:, self.kept]).to_numpy(dtype=float))])


def _seconds(X: Table, position: int) -> Array:
    return column_numbers(as_frame(X).iloc[:, position], "date")


def _median_dates(X: Table) -> dict[int, float]:
    frame = as_frame(X)
    dates = [j for j in unplain_positions(frame) if column_kind(frame.iloc[:, j]) == "date"]
    return {j: float(np.nanmedian(_seconds(X, j))) for j in dates if frame.iloc[:, j].notna().any()}


def _most_related(X: Array, Y: Array) -> Array:
    if X.shape[1] <= MOST_COLUMNS:
        return np.arange(X.shape[1])
    Y = Y - Y.mean(axis=0)
    Y = Y / np.maximum(np.linalg.norm(Y, axis=0), 1e-300)
    lengths = norm(X, axis=0) if sparse.issparse(X) else X.std(axis=0)
    correlations = np.abs(X.T @ Y).max(axis=1) / np.where(lengths > 0, lengths, np.inf)
    return np.sort(np.argsort(-correlations, kind="stable")[:MOST_COLUMNS])
