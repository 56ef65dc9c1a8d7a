"""What the candidates of `BoostedRegressorCV` see: plain numbers, whatever the table and its units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.boosting.splits import Splitter
from boostlab.evaluation.batches import Target
from boostlab.features.columns import as_frame
from boostlab.features.encoding import TableEncoder
from boostlab.features.lineage import Feature, derive
from boostlab.protocols import Transformer

# Beyond this many usual distances from the median, a column grows only as its logarithm. A link would turn a long
# straight tail into a vast prediction.
FAR, FAR_UNDER_LINK = 20.0, 1.0


class Features:
    """The encoded columns and the base's predictions, standardised, without constant or repeated columns.

    `hiding` holds the steps that drop columns first.
    """

    def __init__(self, hiding: list[Transformer], reads_base: bool) -> None:
        self.hiding, self.reads_base = hiding, reads_base
        self.encoder = TableEncoder("trees", scale=False)

    def fit_transform(self, X: Table, bases: Array, targets: list[Target], splitter: Splitter) -> Array:
        """`bases` is on the raw scale, with a column per target. Categories are encoded out of fold."""
        misses, curvatures = _misses(targets)
        encoded = self.encoder.fit_transform(self._visible(X), misses, targets[0].weight, splitter, curvatures)
        columns = self._columns(encoded, bases)
        varied = np.flatnonzero(np.ptp(columns, axis=1) > 1e-14 * np.abs(columns).max(axis=1))
        self.scaler = _Scaler.of(columns[varied], FAR_UNDER_LINK if targets[0].has_link else FAR)
        values = self.scaler(columns[varied])
        firsts = np.array(sorted({row.tobytes(): k for k, row in reversed(list(enumerate(values)))}.values()), int)
        self.kept, self.scaler = varied[firsts], self.scaler.take(firsts)
        return _table(values[firsts])

    def transform(self, X: Table, bases: Array) -> Array:
        columns = self._columns(self.encoder.transform(self._visible(X)), bases)
        return _table(self.scaler(columns[self.kept])).astype(float)

    def describe(self, inputs: Sequence[Feature], bases: Sequence[Feature]) -> list[Feature]:
        """Each output, given the same of X's columns and of the bases."""
        columns = [*derive([*self.hiding, self.encoder], inputs), *bases]
        centres, sizes = self.scaler.centre.ravel(), (self.scaler.usual * self.scaler.size).ravel()
        described = [columns[j].scaled(centre, size) for j, centre, size in zip(self.kept, centres, sizes, strict=True)]
        return described or [Feature("constant", (), rises=False)]

    def _visible(self, X: Table) -> Table:
        for step in self.hiding:
            X = step.transform(X)
        return as_frame(X)

    def _columns(self, encoded: Array, bases: Array) -> Array:
        """A row for each column."""
        return np.vstack([encoded.T, bases.T]) if self.reads_base else encoded.T


def _misses(targets: list[Target]) -> tuple[Array, Array | None]:
    """What the encoder learns from: the residuals, or under a link the pseudo-residuals and their curvature."""
    if not targets[0].has_link:
        return np.column_stack([each.y for each in targets]), None
    misses = [each.loss.pseudo_residual(each.y, each.start) for each in targets]
    return np.column_stack(misses), np.column_stack([each.loss.curvature(each.y, each.start) for each in targets])


@dataclass(frozen=True)
class _Scaler:
    """Standardises each row of a matrix, so that a wild value such as 1e30 neither flattens the rest nor overflows."""

    centre: Array
    usual: Array
    size: Array
    far: float

    @classmethod
    def of(cls, rows: Array, far: float) -> Self:
        centre = np.median(rows, axis=1, keepdims=True)
        gaps = np.sort(np.abs(rows - centre), axis=1)
        n_zeros = np.count_nonzero(gaps == 0, axis=1)[:, None]
        usual = np.take_along_axis(gaps, n_zeros + (0.9 * (rows.shape[1] - n_zeros - 1)).astype(int), axis=1)
        unsized = cls(centre, usual, np.ones_like(usual), far)
        return replace(unsized, size=unsized._squeezed(rows).std(axis=1, keepdims=True))

    def take(self, rows: Array) -> Self:
        return replace(self, centre=self.centre[rows], usual=self.usual[rows], size=self.size[rows])

    def _squeezed(self, rows: Array) -> Array:
        values = (rows - self.centre) / self.usual
        is_far = np.abs(values) > self.far
        values[is_far] = np.sign(values[is_far]) * (self.far + np.log1p(np.abs(values[is_far]) - self.far))
        return np.asarray(values)

    def __call__(self, rows: Array) -> Array:
        return (self._squeezed(rows) / self.size).astype(np.float32)


def _table(columns: Array) -> Array:
    return np.ascontiguousarray(columns.T) if len(columns) else np.zeros((columns.shape[1], 1), np.float32)
