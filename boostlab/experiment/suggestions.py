"""Terms that the base lacks, found on a run's training rows and scored on its held-out ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from boostlab.aliases import Array
from boostlab.boosting.bases import OneBase
from boostlab.experiment.build import with_constants
from boostlab.experiment.problem import split_kind
from boostlab.experiment.run import Run
from boostlab.experiment.source import Column, Keywords
from boostlab.formula.columns import column_positions
from boostlab.formula.expression import parse
from boostlab.formula.model import Formula
from boostlab.inputs import BadRows
from boostlab.jobs import Progress
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import Measure
from boostlab.terms.search import FormulaSearch

MOST_SUGGESTIONS = 3


@dataclass(frozen=True, eq=False)
class Suggestion:
    formula: str
    columns: list[Column]  # those that it reads, led by those that the base does not
    gain: float  # the share of the base's held-out loss that it removes; NaN if no rows are held out
    loss_label: str
    constants: pd.DataFrame  # by name: before, after and error. A new one has no before
    prediction: Array  # on the plotted rows, in y's units
    changes: Keywords  # the settings that make it the base
    has_model: bool  # whether it holds a model, which may read any column

    def is_curve_of(self, column: Column) -> bool:
        return self.columns == [column] and not self.has_model


def suggest(run: Run, progress: Progress) -> list[list[Suggestion]]:
    """For each target, the chosen formula and its closest rivals, or nothing if no term earns its place."""
    n_targets = len(run.problem.targets)

    def share(j: int) -> Callable[[int, int], object] | None:
        return (lambda done, total: progress(j * total + done, n_targets * total)) if progress else None

    return [_Target(run, j).suggestions(share(j) or False) for j in range(n_targets)]


def suggestions_of(run: Run, j: int) -> list[Suggestion]:
    """Those for one target. If the search has no result, this raises the reason."""
    found = run.studies.get("suggestions", ValueError("The search for terms has not finished."))
    if isinstance(found, Exception):
        raise found
    return found[j]


def adoption(run: Run, j: int, number: int) -> Keywords:
    """The changes of settings that make one suggestion the base."""
    suggestions = suggestions_of(run, j)
    if not 0 <= number < len(suggestions):
        raise ValueError(
            f"The search made {len(suggestions)} suggestion(s), counted from 0, so none is number {number}."
        )
    return suggestions[number].changes


class _Target:
    def __init__(self, run: Run, j: int) -> None:
        self.run, self.j, self.problem, settings = run, j, run.problem, run.settings
        self.bases: list[OneBase] = list(settings.base)
        if len(self.bases) != len(self.problem.targets):
            if any(base is not None for base in self.bases):
                raise ValueError("The search needs a base for each target, and not one for all of them.")
            self.bases = [None] * len(self.problem.targets)
        # A booster fits a formula's constants by least squares, unless its loss has a link.
        loss = make_loss(run.loss, power=settings.power)
        self.loss = make_loss("ls") if loss.link is IDENTITY else loss
        self.search = FormulaSearch(
            with_constants(settings, self.bases[j]),
            random_state=settings.random_state,
            loss=self.loss.name,
            power=settings.power,
            exposure=run.model.exposure,
            split=split_kind(settings),
            # A blank in a column that the base reads would drop its row, and so change the split.
            columns=[name for name, column in self.problem.X.items() if column.notna().all()],
        )

    def suggestions(self, progress: Progress) -> list[Suggestion]:
        arguments = self.problem.arguments(self.problem.sides[0])
        arguments["y"] = self.problem.Y[: self.problem.n_train, self.j]
        search = self.search.fit(**arguments, progress=progress)
        losses, is_base = search.results_["held-out loss"], search.results_["size"] == 0
        if not search.terms_:
            return []
        # Only the search itself can carry a model into a new base, and it makes its own choice.
        rows = [0] if search.symbol_ else np.flatnonzero(~(losses >= losses[is_base].min()))
        found = filter(None, (self._suggestion(search.rivals_[i]) for i in rows))
        return list(found)[:MOST_SUGGESTIONS]

    def _suggestion(self, formula: Formula) -> Suggestion | None:
        """None if it is blank or out of the loss's range on some held-out row."""
        problem, symbol = self.problem, self.search.symbol_
        try:
            rate = formula.predict(symbol.added_to(problem.X) if symbol else problem.X)
        except BadRows:
            return None
        if self.loss.link.outside(rate).any():
            return None
        prediction = rate * problem.exposure if self.search.exposure_ and problem.exposure is not None else rate
        positions, names = column_positions(problem.X), parse(formula.expression).names
        read = [problem.X.columns[positions[name]] for name in names if name in positions]
        return Suggestion(
            formula.expression,
            sorted(read, key=lambda name: name in problem.read_by_base),
            self._gain(prediction),
            self.loss.label,
            self._constants(formula),
            prediction[self.run.rows],
            self._changes(formula),
            symbol is not None,
        )

    def _gain(self, prediction: Array) -> float:
        problem, held_out = self.problem, self.problem.sides[1]
        if not problem.has_held_out:
            return np.nan
        y, weight = problem.Y[held_out, self.j], problem.weight_of(held_out)
        base = next(self.run.model.staged_predict(problem.X.iloc[held_out])).reshape(len(y), -1)[:, self.j]
        measure = Measure(self.loss.near(problem.Y[: problem.n_train, self.j]))
        before = measure.mean(y, base, weight)
        return 1 - measure.mean(y, prediction[held_out], weight) / before if before else np.nan

    def _constants(self, formula: Formula) -> pd.DataFrame:
        base = self.run.model.base_.models[self.j]
        before = pd.Series(getattr(base, "params_", {}), dtype=float)
        table = pd.DataFrame({"after": formula.params_, "error": formula.stderr_}, dtype=float)
        return table.assign(before=before)[["before", "after", "error"]]

    def _changes(self, formula: Formula) -> Keywords:
        bases = list(self.bases)
        if self.search.symbol_:
            bases[self.j] = clone(self.search).set_params(columns=None)
            return {"base": bases}
        bases[self.j] = formula.expression
        settings = self.run.settings
        # Six digits are plenty for a start. A constant with bounds keeps the start that it had, which lies within them.
        starts = {name: float(f"{value:.6g}") for name, value in formula.params_.items()}
        starts = {name: start for name, start in starts.items() if name not in (settings.bounds or {})}
        return {"base": bases, "constants": (settings.constants or {}) | starts}
