"""What the candidates of `BoostedRegressorCV` learn from: plain numbers, whatever the table and its units."""

from dataclasses import dataclass

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.features.encoding import MAX_INDICATORS, TableEncoder, as_frame, column_kind
from boostlab.loss.base import Loss

INDICATOR_CELLS = 10_000_000
FAR = 20  # beyond this many usual distances from the median, a column grows only as its logarithm


@dataclass(frozen=True)
class Problem:
    """Features X and the base's residuals R, a column per target, both of about unit size.

    Both are rounded to float32. Changing y's units moves the last bits of a float64, and an optimiser or a tie between
    two splits would magnify that into a different model.
    """

    X: Array
    R: Array
    weight: Array | None
    groups: Array | None
    loss: Loss
    seed: int
    effort: float  # the share of the usual work that a fit may take
    held_out: float = 0.0  # for the fit to all rows, the share that each shuffled fold went without

    def target(self, j: int) -> Array:
        return np.ascontiguousarray(self.R[:, j], dtype=float)


class Features:
    """The encoded columns and the base's predictions, standardised, without constant or repeated columns."""

    def fit_transform(self, X: Table, starts: Array) -> Array:
        n_text = sum(column_kind(column) == "text" for _, column in as_frame(X).items())
        is_small = len(X) * n_text * MAX_INDICATORS["numbers"] <= INDICATOR_CELLS
        self.encoder = TableEncoder("numbers" if is_small else "trees", scale=False)
        probe = np.random.default_rng(0).normal(size=len(X)) / np.sqrt(len(X))
        self.scalers: dict[int, _Scaler] = {}
        seen: dict[float, Array] = {}
        for j, column in enumerate([*self.encoder.fit_transform(X).T, *starts.T]):
            column = column.astype(float)
            if np.ptp(column) > 1e-14 * np.abs(column).max():
                scaler = _Scaler(column)
                values = scaler(column)
                # Equal columns have equal products with a random vector, and others almost never do.
                if seen.setdefault(float(probe @ values), values) is values:
                    self.scalers[j] = scaler
        return _table(list(seen.values()), len(X))

    def transform(self, X: Table, starts: Array) -> Array:
        columns = [*self.encoder.transform(X).T, *starts.T]
        return _table([scaler(columns[j]) for j, scaler in self.scalers.items()], len(X)).astype(float)


class _Scaler:
    """Standardises one column, so that a wild value such as 1e30 neither flattens the others nor overflows."""

    def __init__(self, column: Array) -> None:
        self.centre = np.median(column)
        gaps = np.abs(column - self.centre)
        self.usual = np.quantile(gaps[gaps > 0], 0.9, method="lower")
        self.size = self._squeezed(column).std()

    def _squeezed(self, column: Array) -> Array:
        values = (column - self.centre) / self.usual
        near = np.clip(values, -FAR, FAR)
        return np.asarray(near + np.sign(values) * np.log1p(np.abs(values - near)))

    def __call__(self, column: Array) -> Array:
        return (self._squeezed(column) / self.size).astype(np.float32)


def _table(columns: list[Array], n_rows: int) -> Array:
    return np.column_stack(columns) if columns else np.zeros((n_rows, 1), np.float32)
