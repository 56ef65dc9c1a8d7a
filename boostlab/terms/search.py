"""The search for missing terms as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from boostlab.aliases import Array, ColumnName, Seed, Table, TableLike
from boostlab.boosting.bases import OneBase, positions_read
from boostlab.boosting.cloning import KeepsFittedBase
from boostlab.boosting.exposure import Exposure
from boostlab.boosting.fitters import take
from boostlab.boosting.sample import Sample
from boostlab.boosting.splits import Columns, Splitter, make_splitter
from boostlab.formula.expression import quote
from boostlab.formula.model import Formula
from boostlab.formula.objective import Objective
from boostlab.formula.rows import checked_objective, take_rows
from boostlab.inputs import as_table, as_targets, column_at, column_name, column_position, match_columns, match_rows
from boostlab.jobs import Progress, track
from boostlab.loss.base import Loss
from boostlab.loss.losses import AUTO, choose_loss, make_loss
from boostlab.options import check_number
from boostlab.seeds import draw_seed
from boostlab.terms.finder import N_STEPS, Finder, usable_columns
from boostlab.terms.symbol import Symbol, as_formula, fit_symbol

MAX_TERMS = 6


class FormulaSearch(RegressorMixin, KeepsFittedBase):
    """Find the terms that a base lacks, and refit all the constants together.

    Parameters
    ----------
    base : Formula, str, estimator, function or None
        As for `BoostedRegressor`. A column stays one symbol. So does a model or a function, under the name ``base``.
    max_terms : int
        The most terms to add or multiply.
    random_state : int, RandomState or None
        Draws the folds, and the sample of a large table.
    loss, quantile, power, exposure
        As for `BoostedRegressor`. With `exposure`, the base and `formula_` are rates, and `predict` gives totals.
    split, split_by
        How rows are held out, as for `compare`. A table with dates holds out its later rows.
    columns : list or None
        The columns that terms may read. By default, all that hold numbers and have no blanks.

    Attributes
    ----------
    formula_ : Formula
        The base and the terms, fitted to all rows. The base's constants keep their names; new ones are c1, c2, ...
    terms_ : list of str
        Empty if no term earns its place on held-out rows.
    results_ : DataFrame
        The chosen formula, then its rivals and the base: ``formula``, ``held-out loss`` and ``size``. The size is the
        description length of the terms: the fall in χ² that they must bring.
    rivals_ : list of Formula
        The fitted formula for each row of `results_`.

    Examples
    --------
    >>> X = pd.DataFrame({"v": np.linspace(1, 20, 60)})
    >>> y = 0.8 * X["v"] + 0.05 * X["v"] ** 2 + np.random.default_rng(0).normal(0, 0.1, 60)
    >>> search = FormulaSearch(Formula("k*v", ["k"]), random_state=0).fit(X, y)
    >>> search.formula_.expression, round(search.formula_.params_["k"], 1)
    ('k*v + c1*v^2', 0.8)
    """

    base: OneBase

    def __init__(
        self,
        base: OneBase = None,
        max_terms: int = 3,
        random_state: Seed = None,
        *,
        loss: str = "ls",
        quantile: float = 0.9,
        power: float = 1.5,
        exposure: ColumnName | None = None,
        split: str | None = None,
        split_by: Columns = None,
        columns: Sequence[ColumnName] | None = None,
    ) -> None:
        self.base = base
        self.max_terms = max_terms
        self.random_state = random_state
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.exposure = exposure
        self.split = split
        self.split_by = split_by
        self.columns = columns

    def fit(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: TableLike | None = None,
        groups: TableLike | None = None,
        sigma: TableLike | None = None,
        *,
        loss: str | Loss | None = None,
        exposure: TableLike | None = None,
        progress: Progress = None,
    ) -> Self:
        """Search. `groups` holds the values that define the split, and `sigma` absolute error bars.

        A booster that has this as its base passes its own `loss`, and the values of its `exposure`. `predict` then
        gives rates.
        """
        check_number("max_terms", self.max_terms, whole=True, at_least=0, at_most=MAX_TERMS)
        X = as_table(X)
        self._note_columns(X)
        chosen = self._loss(X, y, loss or self.loss, exposure is not None or self.exposure is not None)
        named = None if self.exposure is None else Exposure.checked(self.exposure, X, chosen)
        self.exposure_ = named if exposure is None else None
        amounts = self.exposure_.values(X) if self.exposure_ else exposure
        objective, kept = checked_objective(X, y, chosen, sample_weight, sigma, amounts)
        if np.asarray(y).ndim > 1:
            column_or_1d(y, warn=True)
        groups = None if groups is None or self.split_by is not None else take(match_rows(groups, X, "groups"), kept)
        X = take_rows(X, kept)
        splitter = make_splitter(X, self.split, self.split_by, groups, draw_seed(self.random_state), objective.y)
        exposed = None if amounts is None else _exposure_column(X, objective.exposure)
        columns = usable_columns(X, self._left_out(X, splitter, exposed))
        base, X = self._fit_base(X, objective, exposed, splitter)
        if self.symbol_:
            columns |= usable_columns(X[[self.symbol_.name]], ())
        with track(N_STEPS, progress, "Searching for terms") as tracker, np.errstate(all="ignore"):
            finder = Finder(base, X, objective, columns, sigma is not None)
            rivals = finder.rivals(splitter, self.max_terms, tracker.advance)
            tracker.advance(N_STEPS - tracker.done)
        self.formula_, self.terms_ = rivals[0].formula, rivals[0].terms
        self.rivals_ = [rival.formula for rival in rivals]
        rows = [(rival.formula.expression, rival.held_out_loss, round(rival.size, 1)) for rival in rivals]
        self.results_ = pd.DataFrame(rows, columns=["formula", "held-out loss", "size"])
        self.loss_, self.split_ = chosen.name, splitter.kind
        return self

    def predict(self, X: TableLike) -> Array:
        check_is_fitted(self)
        X = match_columns(X, self.columns_, self.n_features_in_, type(self).__name__)
        rate = self.formula_.predict(self.symbol_.added_to(X) if self.symbol_ else X)
        return rate * self.exposure_.values(X) if self.exposure_ else rate

    def _note_columns(self, X: Table) -> None:
        self.n_features_in_ = X.shape[1]
        self.columns_ = X.columns if isinstance(X, pd.DataFrame) else None
        if self.columns_ is not None and all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.asarray(self.columns_, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _loss(self, X: Table, y: TableLike, loss: str | Loss, has_exposure: bool) -> Loss:
        if isinstance(loss, Loss):
            return loss
        return make_loss(
            choose_loss(as_targets(y, X), has_exposure) if loss == AUTO else loss, self.quantile, self.power
        )

    def _left_out(self, X: Table, splitter: Splitter, exposure: Exposure | None) -> set[int]:
        """The exposure counts already, and a group's label is no quantity."""
        left_out = {exposure.position} if exposure else set()
        if splitter.kind == "grouped":
            left_out |= {column_position(X, name, "split_by") for name in splitter.by}
        if self.columns is None:
            return left_out
        if isinstance(self.columns, str):
            raise ValueError(f"columns must list names, like [{self.columns!r}].")
        return left_out | set(range(X.shape[1])) - {column_position(X, name, "columns") for name in self.columns}

    def _fit_base(
        self, X: Table, objective: Objective, exposure: Exposure | None, splitter: Splitter
    ) -> tuple[Formula, Table]:
        """The base as a formula, and a table that holds all that it reads."""
        self.symbol_: Symbol | None = None
        if (formula := as_formula(self.base, X)) is not None:
            formula.check(X)
            if exposure and self.exposure_:
                exposure.refuse_if_read(positions_read(formula, X))
            return formula, X
        weight = None if np.ptp(objective.weight) == 0 else objective.weight
        train = Sample(X, objective.y[:, None], weight).take(None)
        self.symbol_, values = fit_symbol(self.base, train, objective.loss, exposure, splitter)
        return Formula(quote(self.symbol_.name)), self.symbol_.added_to(X, values)

    def __sklearn_is_fitted__(self) -> bool:
        return "formula_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _exposure_column(X: Table, amounts: Array) -> Exposure | None:
    """The column of X that holds these exposures, if one does."""
    for position in range(X.shape[1]):
        if np.array_equal(np.asarray(column_at(X, position)), amounts):
            return Exposure(column_name(X, position), position)
    return None
