"""The one stage loop, and the sum of stages that it builds."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from boostlab.aliases import Array, Rows, Table
from boostlab.boosting.descent import Descent, LeafDescent, LearnerDescent, StageRows
from boostlab.loss.base import Loss, Raw
from boostlab.loss.line_search import LineSearch
from boostlab.loss.residual import ResidualLoss
from boostlab.loss.sums import root_mean_square
from boostlab.protocols import Fitter, LeafFitter, Predictor, SummingLearner


@dataclass
class Expansion:
    """A correction: the sum over stages of ``steps[m] * learners[m].predict(X)``."""

    learners: list[Predictor] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    coefs: list[float] = field(default_factory=list)  # what the line search chose, before the rate and the units
    gains: list[float] = field(default_factory=list)  # the mean square of what each stage added, for importances

    def __len__(self) -> int:
        return len(self.coefs)

    def append(self, learner: Predictor, step: float, coef: float, gain: float = 0.0) -> None:
        self.learners.append(learner)
        self.steps.append(step)
        self.gains.append(gain)
        self.coefs.append(coef)

    def head(self, n_stages: int) -> "Expansion":
        return Expansion(self.learners[:n_stages], self.steps[:n_stages], self.coefs[:n_stages], self.gains[:n_stages])

    def add_to(self, out: Array, X: Table, start: int, stop: int) -> None:
        """Add stages ``start + 1`` to ``stop`` to `out`, in order."""
        learners, steps = self.learners[start:stop], self.steps[start:stop]
        kinds = {type(each) for each in learners}
        if len(kinds) == 1 and issubclass(kind := kinds.pop(), SummingLearner):
            kind.add_predictions(learners, steps, X, out)
            return
        for learner, step in zip(learners, steps, strict=True):
            if step:
                out += step * np.asarray(learner.predict(X), dtype=float).reshape(out.shape)


@dataclass(frozen=True)
class Recipe:
    """How to boost."""

    loss: Loss
    search_loss: Loss
    line_search: LineSearch
    learning_rate: float = 1.0
    subsample: float = 1.0
    rescale: bool = False
    is_monotone: bool = False


@dataclass
class Stage:
    """One stage's working on the training rows. Its arrays are made on request, so ask before the loop moves on."""

    learner: Predictor
    unit: float  # what 1 in `fitted` is on the raw scale
    slope: float  # the line search measured its loss in unit * slope
    loss: Loss  # the boosting loss and the line search's, as fixed for this stage
    search_loss: Loss
    coef: float
    step: float  # F grows by step * fitted
    gain: float  # the mean square of that growth
    descent: Descent | None = field(repr=False)

    def at(self, rows: Rows) -> StageRows:
        """The working on these rows, at a cost that does not grow with the others."""
        if self.descent is None:
            raise RuntimeError("The fit has moved past this stage. Read its arrays before taking the next one.")
        return self.descent.last_stage(rows)

    @cached_property
    def _rows(self) -> StageRows:
        return self.at(slice(None))

    @property
    def residual(self) -> Array:
        """y less the prediction, before this stage."""
        return self._rows.y - self.loss.link.inverse(self._rows.raw)

    @property
    def target(self) -> Array:
        """The pseudo-residuals, as the learner saw them."""
        return self._rows.target

    @property
    def fitted(self) -> Array:
        """The learner's predictions."""
        return self._rows.fitted


def boost(fitter: Fitter, y: Array, start: Array, weight: Array | None, recipe: Recipe, seed: int) -> Iterator[Stage]:
    """Yield stages for as long as the caller takes them.

    `start` is the base on the raw scale. If y has several columns they share each stage's coefficient.
    """
    search = recipe.line_search
    n_rows, width = len(y), y.size // len(y)
    weight = weight if weight is None or width == 1 else np.repeat(weight, width)
    one_loss = recipe.search_loss is recipe.loss
    can_be_exact = isinstance(recipe.loss, ResidualLoss)
    boosting = recipe.loss.near(y.ravel(), weight)
    searching = boosting if one_loss else recipe.search_loss.near(y.ravel(), weight)
    is_plain_search = search.opt_method == "exact" and not search.regularization
    descent = _descent(fitter, y, start, weight, recipe)
    del start
    for stage_seed, rows in _draws(n_rows, recipe.subsample, seed):
        y, raw = descent.y, descent.raw
        loss = boosting.fixed_at(y, raw, weight)
        search_loss = loss if one_loss else searching.fixed_at(y, raw, weight)
        derivatives = loss.derivatives(y, raw, weight)
        size = root_mean_square(derivatives.gradient, weight)
        rescaled = recipe.rescale and size > 0
        unit = loss.step_unit(derivatives, size) if rescaled else 1.0
        if not math.isfinite(size + unit):
            raise ValueError(f"The residuals overflowed. Lower the learning_rate from {recipe.learning_rate:g}.")

        learner, length = descent.fit(loss, derivatives, size, unit if rescaled else None, rows, stage_seed)
        coef = 1.0 if length > 0 and not (can_be_exact and _is_exact(y, raw)) else 0.0
        searched = derivatives if one_loss else search_loss.derivatives(y, raw, weight)
        slope = search_loss.slope_unit(searched, unit) if rescaled else 1.0
        if coef and not (is_plain_search and descent.is_optimal):
            bag = _bag(rows, width, y, raw, descent.fitted(), weight)
            coef = search.coefficient(search_loss, *bag, stage_seed, unit, slope)
            coef = max(coef, 0.0) if recipe.is_monotone else coef  # never turn a monotone learner round
            if math.isfinite(loss.link.max_step):
                coef = descent.bounded(coef, unit, loss, derivatives)
        step = recipe.learning_rate * coef * unit
        descent.advance(step)
        stage = Stage(learner, unit, slope, loss, search_loss, coef, step, step * length * step * length, descent)
        yield stage
        stage.descent = None


def _descent(fitter: Fitter, y: Array, start: Array, weight: Array | None, recipe: Recipe) -> Descent:
    residuals_suffice = isinstance(recipe.loss, ResidualLoss) and isinstance(recipe.search_loss, ResidualLoss)
    if isinstance(fitter, LeafFitter) and recipe.search_loss is recipe.loss and recipe.line_search.opt_method != "none":
        return LeafDescent(fitter, y, start, weight, residuals_suffice)
    return LearnerDescent(fitter, y, start, weight, residuals_suffice and recipe.rescale)


def _is_exact(y: Array, raw: Raw) -> bool:
    """Whether nothing is left to learn. The first row usually settles it."""
    return bool(y[0] == (raw if isinstance(raw, float) else raw[0]) and (y == raw).all())


def _bag(
    rows: Array | None, width: int, y: Array, raw: Raw, fitted: Array, weight: Array | None
) -> tuple[Array, Raw, Array, Array | None]:
    """What the line search needs of the drawn rows."""
    if rows is None:
        return y, raw, fitted, weight
    cells = (rows[:, None] * width + np.arange(width)).ravel()
    share = None if weight is None else weight[cells] / weight[cells].mean()
    return y[cells], raw if isinstance(raw, float) else raw[cells], fitted[cells], share


def _draws(n_rows: int, fraction: float, seed: int) -> Iterator[tuple[int, Array | None]]:
    """Each stage's seed and rows, without end."""
    rng = np.random.default_rng(seed)
    while fraction == 1:  # the same seeds as if drawn one by one, which would be a tenth of a small fit's time
        yield from zip(rng.integers(2**31, size=128).tolist(), itertools.repeat(None))
    while True:
        stage_seed, drawn = int(rng.integers(2**31)), np.zeros(n_rows, dtype=bool)
        drawn[rng.choice(n_rows, max(1, round(fraction * n_rows)), replace=False)] = True
        yield stage_seed, np.flatnonzero(drawn)
