"""From a base formula and checked rows to the fitted rivals, with the chosen one first."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Table
from boostlab.boosting.sample import Sample
from boostlab.boosting.splits import Splitter
from boostlab.evaluation.folds import Folds
from boostlab.features.columns import column_kind
from boostlab.formula.columns import column_positions, read_numbers
from boostlab.formula.expression import CONSTANTS, parse
from boostlab.formula.failures import require_success
from boostlab.formula.minimum import polish, telling_rows
from boostlab.formula.model import Formula
from boostlab.formula.objective import Objective, fit_constants, reweight
from boostlab.inputs import column_at
from boostlab.terms.beam import MOST_EXPANSIONS, Beam
from boostlab.terms.choice import MOST_FINALISTS, Judge, finalists
from boostlab.terms.dictionary import Dictionary
from boostlab.terms.fits import Fitter, Rows, is_safe
from boostlab.terms.law import Base, Law
from boostlab.terms.monomials import column_variables, parts_of_base

N_STEPS = MOST_EXPANSIONS + MOST_FINALISTS
_SCREENED_ROWS = 450
_SEARCHED_ROWS = 20_000
_FOLDS = 5
_FEWEST_UNITS = 4


@dataclass(frozen=True)
class Rival:
    formula: Formula  # fitted to all rows
    terms: list[str]
    held_out_loss: float
    size: float


def usable_columns(X: Table, left_out: Collection[int]) -> dict[str, Array]:
    """The columns that a term may read: numbers that vary and have no blanks."""
    columns = {}
    for name, position in column_positions(X).items():
        is_named = name and "`" not in name
        if is_named and position not in left_out and column_kind(pd.Series(column_at(X, position))) == "number":
            try:
                values = read_numbers(X, position, name)
            except ValueError:  # durations
                continue
            if np.isfinite(values).all() and np.ptp(values) > 0:
                columns[name] = values
    return columns


class Finder:
    """Its methods overflow freely, so call them under ``np.errstate(all="ignore")``."""

    def __init__(
        self, base: Formula, X: Table, objective: Objective, columns: dict[str, Array], has_sigma: bool
    ) -> None:
        self.base, self.X, self.objective, self.usable, self.has_sigma = base, X, objective, list(columns), has_sigma
        curve = base.curve(X, objective)
        values = np.array(list(base.starts().values()))
        point = fit_constants(curve, objective, values) if len(values) else curve.project(values)
        rate = curve.predict(point.values)
        if objective.total(rate) == np.inf:  # a constant that runs off is no error yet: a term may be what it lacks
            require_success(curve, objective, replace(point, cost=np.inf), X)
        names = curve.constants.names
        bounds = dict(zip(names, zip(curve.constants.low, curve.constants.high, strict=True), strict=True))
        taken = frozenset([*column_positions(X), *parse(base.expression).names, *CONSTANTS])
        start = Base(
            base.expression.strip(), names, tuple(curve.constants.nonlinear), bounds, taken, objective.loss.link.name
        )
        self.law = Law(start, tuple(point.values.tolist()))
        self.rows = Rows({**columns, **curve.columns}, objective.fixed_at(rate))

    def rivals(self, splitter: Splitter, max_terms: int, advance: Callable[[int], None]) -> list[Rival]:
        """The chosen law, then the others by their held-out loss."""
        if splitter.n_units < _FEWEST_UNITS:
            return [Rival(self._formula(self.law), [], np.nan, 0.0)]
        fitter = Fitter(self.rows, self.law)
        judge = Judge(fitter, self._folds(splitter))
        laws = self._search(judge, max_terms, splitter.seed, advance) if self.usable and max_terms else []
        fits = [fitter.base, *filter(None, (fitter.fit(law, self.rows.predict(law)) for law in laws))]
        tested = []
        for fit in fits:
            tested.append(judge.test(fit, advance))
            advance(1)
        formulas = {finalist: self._formula_if_sound(finalist.fit.law) for finalist in tested}
        sound = [finalist for finalist in tested if formulas[finalist] or not finalist.fit.law.terms]
        chosen = judge.choose(sound)
        formulas[chosen] = formulas[chosen] or self._formula(chosen.fit.law)  # raises if the base fails, and stands
        sound.sort(key=lambda finalist: (finalist is not chosen, finalist.deviance))
        return [
            Rival(formula, finalist.fit.law.term_texts, judge.mean_loss(finalist), finalist.fit.cost)
            for finalist in sound
            if (formula := formulas[finalist])
        ]

    def _search(self, judge: Judge, max_terms: int, seed: int, advance: Callable[[int], None]) -> list[Law]:
        """The finalists, from a sample of the rows if they are very many."""
        rng = np.random.default_rng(seed)
        rows = self.rows.take(np.sort(rng.permutation(len(self.rows))[:_SEARCHED_ROWS]))
        fitter = Fitter(rows, self.law)
        objective, rate = rows.objective, fitter.base.rate
        residual = (objective.y / objective.exposure - rate) * objective.root_weight(rate, smoothing=1.0)
        screened, chance = telling_rows(residual, _SCREENED_ROWS, rng)
        columns = {name: np.asarray(rows.columns[name]) for name in self.usable if np.ptp(rows.columns[name]) > 0}
        if not columns:
            return []
        read = frozenset(parse(self.law.text).names) & frozenset(columns)
        parts = parts_of_base(self.law.text, rows.columns, dict(zip(self.law.constants, self.law.values, strict=True)))
        dictionary = Dictionary(column_variables(columns, read), parts, read, screened)
        fits = Beam(fitter, dictionary, chance, max_terms).search(judge.is_promising, advance)
        return [fit.law for fit in finalists(fits, fitter.base)]

    def _folds(self, splitter: Splitter) -> Folds:
        n_folds = min(_FOLDS, splitter.n_units // 2 if splitter.kind in ("ordered", "range") else splitter.n_units)
        # In time, the folds train on half the rows or more: constants from a short first stretch would say little.
        pairs = splitter.folds(2 * n_folds - 1 if splitter.kind == "ordered" else n_folds)[-n_folds:]
        return Folds(Sample(self.X, self.objective.y[:, None], None), splitter, pairs)

    def _formula_if_sound(self, law: Law) -> Formula | None:
        try:
            return self._formula(law)
        except ValueError:
            return None

    def _formula(self, law: Law) -> Formula:
        """Fitted to full precision, as `Formula.fit` would leave it. It raises if the fit fails."""
        base, objective, values = self.base, self.objective, np.array(law.values)
        formula = Formula(law.text, law.constants, base.bounds, base.absolute_weights)
        curve = formula.curve(self.X, objective)
        if len(values):
            start = replace(curve.project(values), values=values)
            point = polish(curve, values) if objective.is_squared else reweight(curve, objective, start)
            require_success(curve, objective, point, self.X)
            values = point.values
        if not is_safe(law.at(values), self.rows):
            raise ValueError(f"{law.text} has a pole near the rows.")
        formula.set_params(params=dict(zip(law.constants, values.tolist(), strict=True)) or None)
        return formula.set_fit(curve, objective, values, self.has_sigma)
