"""Training rows, once they have been checked."""

from dataclasses import dataclass

import numpy as np

from boostlab.aliases import Array, Table, TableLike
from boostlab.boosting.fitters import take
from boostlab.inputs import as_table, as_targets, as_weights


@dataclass(frozen=True)
class Sample:
    """Checked rows: the raw X, a column of Y per target, and positive weights of mean 1 or None."""

    X: Table
    Y: Array
    weight: Array | None
    weight_unit: float = 1.0  # what a weight of 1 was as given, which matters where weights are error bars
    groups: Array | None = None  # for a base that holds rows out itself

    def take(self, rows: Array | None) -> "Sample":
        X, Y, weight, groups = take(self.X, rows), take(self.Y, rows), take(self.weight, rows), take(self.groups, rows)
        if weight is None:
            return Sample(X, Y, None, 1.0, groups)
        return Sample(X, Y, weight / weight.mean(), self.weight_unit * weight.mean(), groups)

    @property
    def given_weight(self) -> Array | None:
        return None if self.weight is None else self.weight * self.weight_unit


def checked_sample(
    X: TableLike, y: TableLike, sample_weight: TableLike | None = None, *, accept_sparse: bool = False
) -> tuple[Sample, Array | None]:
    """The rows whose weight is not zero, and their positions if any row was dropped."""
    X = as_table(X, accept_sparse=accept_sparse)
    sample = Sample(X, as_targets(y, X), as_weights(sample_weight, X))
    kept = None if sample.weight is None or sample.weight.all() else np.flatnonzero(sample.weight)
    return sample.take(kept), kept
