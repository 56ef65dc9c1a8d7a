"""The training rows that a fitted model keeps, so that it can explain its predictions against them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.boosting.fitters import take
from boostlab.boosting.sample import Sample

MOST_ROWS, FEWEST_ROWS = 4000, 100
MOST_CELLS = 200_000


@dataclass
class Background:
    X: Table
    weight: Array  # it sums to 1
    is_sample: bool
    # For a sample: the mean correction over all the training rows, by target and stage, where the fit has noted it.
    means: dict[tuple[int, int], float] = field(default_factory=dict)

    @classmethod
    def of(cls, train: Sample, seed: int) -> Self:
        n_rows, n_columns = train.X.shape
        most = min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // n_columns))
        rows = None if n_rows <= most else np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))
        weight = np.ones(min(n_rows, most)) if train.weight is None else take(train.weight, rows)
        return cls(take(train.X, rows).copy(), weight / weight.sum(), rows is not None)
