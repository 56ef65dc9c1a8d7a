"""Any base as a formula. One that is a model or a function becomes a single symbol."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Table
from boostlab.boosting.bases import Base, Column, OneBase, fit_base, fixed_model, needs_fit
from boostlab.boosting.exposure import Exposure
from boostlab.boosting.sample import Sample
from boostlab.boosting.splits import Splitter
from boostlab.formula.columns import column_positions
from boostlab.formula.expression import quote
from boostlab.formula.model import Formula
from boostlab.loss.base import Loss

_FOLDS = 5
_OVERFIT = 1.5  # times as much squared error on new rows as on its own


@dataclass(frozen=True)
class Symbol:
    """A fitted model, whose predictions a formula reads as a column."""

    name: str
    model: Base

    def added_to(self, X: Table, values: Array | None = None) -> pd.DataFrame:
        table = pd.DataFrame(X).copy(deep=False)
        table[self.name] = self.model.predict(X)[:, 0] if values is None else values
        return table


def as_formula(base: OneBase, X: Table) -> Formula | None:
    """The base as a formula in the columns of X, with any fitted constants as starts. None if it is a model."""
    if isinstance(base, list | tuple):
        raise ValueError("A search has one target, so its base cannot be a list. Search for each target in turn.")
    if isinstance(base, Formula):
        starts = getattr(base, "params_", None) or base.params
        return Formula(base.expression, starts, base.bounds, base.absolute_weights)
    if base is None:
        name = free_name("c0", column_positions(X))
        return Formula(name, [name])
    model = fixed_model(base, X) if isinstance(base, str | int | np.integer) else None
    if isinstance(model, Column):
        return Formula(quote(next(name for name, i in column_positions(X).items() if i == model.position)))
    return model if isinstance(model, Formula) else None


def fit_symbol(
    base: OneBase, train: Sample, loss: Loss, exposure: Exposure | None, splitter: Splitter
) -> tuple[Symbol, Array]:
    """The symbol, and its values on the training rows.

    A model that has memorised those rows leaves nothing in them to explain, so its values then come from copies of it
    that have not seen them.
    """

    def fitted(rows: Array | None) -> Base:
        return fit_base(base, train.take(rows), loss, exposure, float, splitter.seed)

    symbol = Symbol(free_name("base", column_positions(train.X)), fitted(None))
    values = symbol.model.predict(train.X)[:, 0]
    if not needs_fit(base) or splitter.n_units < _FOLDS:
        return symbol, values
    unseen = np.empty_like(values)
    for rows, test in Splitter("grouped", splitter.units, splitter.seed).folds(_FOLDS):
        unseen[test] = fitted(rows).predict(train.take(test).X)[:, 0]
    rates = train.Y[:, 0] / (exposure.values(train.X) if exposure else 1.0)
    is_overfit = np.sum((rates - unseen) ** 2) > _OVERFIT * np.sum((rates - values) ** 2)
    return symbol, unseen if is_overfit else values


def free_name(name: str, taken: Collection[str]) -> str:
    return next(each for i in count() if (each := name + "_" * i) not in taken)
