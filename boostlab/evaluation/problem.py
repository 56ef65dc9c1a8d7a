"""What the candidates of `BoostedRegressorCV` learn from: plain numbers, whatever the table and its units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boostlab.core.inputs import Table
from boostlab.core.losses import Array, Loss
from boostlab.features.encoding import MAX_INDICATORS, TableEncoder, as_frame, column_kind

INDICATOR_CELLS = 10_000_000
FAR = 1e30  # keeps a wild value within float32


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

    def target(self, j: int) -> Array:
        return np.ascontiguousarray(self.R[:, j], dtype=float)


class Features:
    """The encoded columns and the base's predictions, standardised, without constant or repeated columns."""

    def fit_transform(self, X: Table, starts: Array) -> Array:
        n_text = sum(column_kind(column) == "text" for _, column in as_frame(X).items())
        is_small = len(X) * n_text * MAX_INDICATORS["numbers"] <= INDICATOR_CELLS
        self.encoder = TableEncoder("numbers" if is_small else "trees")
        values = np.hstack([self.encoder.fit_transform(X), starts])
        span = np.ptp(values, axis=0)
        varies = span > 1e-14 * np.abs(values).max(axis=0)
        self.centre, span = values.mean(axis=0), np.where(varies, span, 1.0)
        values -= self.centre
        values /= span
        deviation = np.where(varies, values.std(axis=0), 1.0)
        values /= deviation
        self.size = span * deviation
        # Equal columns have equal products with a random vector, and others almost never do.
        marks = np.round(np.random.default_rng(0).normal(size=len(X)) @ values / np.sqrt(len(X)), 7)
        first = np.sort(np.unique(np.where(varies, marks, np.inf), return_index=True)[1])
        self.kept: Any = first[varies[first]] if varies.any() else [0]
        return values[:, self.kept].astype(np.float32)

    def transform(self, X: Table, starts: Array) -> Array:
        values = np.hstack([self.encoder.transform(X), starts])[:, self.kept]
        values -= self.centre[self.kept]
        values /= self.size[self.kept]
        return np.clip(values, -FAR, FAR).astype(np.float32).astype(float)
