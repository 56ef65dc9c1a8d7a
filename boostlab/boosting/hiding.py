"""Keeping some columns from the learner."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Table
from boostlab.features.lineage import Feature
from boostlab.inputs import columns_at


class Without:
    """A transformer that drops columns by position. If none is left, the learner gets one of zeros."""

    def __init__(self, hidden: Collection[int], n_columns: int) -> None:
        self.kept = np.setdiff1d(np.arange(n_columns), list(hidden))

    def fit_transform(self, X: Table, y: Array | None = None) -> Table:
        return self.transform(X)

    def transform(self, X: Table) -> Table:
        if len(self.kept):
            return columns_at(X, self.kept)
        return pd.DataFrame({"constant": 0.0}, X.index) if isinstance(X, pd.DataFrame) else np.zeros((X.shape[0], 1))

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]:
        return [inputs[j] for j in self.kept] or [Feature("constant", (), rises=False)]
