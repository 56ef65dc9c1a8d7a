"""The one stage loop, and the sum of stages that it builds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from boostlab.aliases import Array
from boostlab.boosting.descent import Descent, LeafDescent
from boostlab.loss.line_search import LineSearch
from boostlab.loss.losses import Loss
from boostlab.loss.sums import mean_size, root_mean_square


@dataclass
class Expansion:
    """A correction: the sum over stages of ``steps[m] * learners[m].predict(X)``."""

    learners: list[Any] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    coefs: list[float] = field(default_factory=list)  # what the line search chose, before the rate and the units
    gains: list[float] = field(default_factory=list)  # the mean square of what each stage added, for importances

    def __len__(self) -> int:
        return len(self.coefs)

    def append(self, learner: Any, step: float, coef: float, gain: float = 0.0) -> None:
        self.learners.append(learner)
        self.steps.append(step)
        self.gains.append(gain)
        self.coefs.append(coef)

    def head(self, n_stages: int) -> "Expansion":
        return Expansion(*(each[:n_stages] for each in (self.learners, self.steps, self.coefs, self.gains)))

    def add_to(self, out: Array, X: Any, start: int, stop: int, **predict_params: Any) -> None:
        """Add stages ``start + 1`` to ``stop`` to `out`, in order."""
        learners, steps = self.learners[start:stop], self.steps[start:stop]
        if len({type(each) for each in learners}) == 1 and hasattr(learners[0], "add_predictions"):
            learners[0].add_predictions(learners, steps, X, out)
            return
        for learner, step in zip(learners, steps, strict=True):
            if step:
                out += step * np.asarray(learner.predict(X, **predict_params), dtype=float).reshape(out.shape)


@dataclass(frozen=True)
class Recipe:
    """How to boost."""

    loss: Loss
    search_loss: Loss
    line_search: LineSearch
    learning_rate: float = 1.0
    subsample: float = 1.0
    rescale: bool = False


@dataclass
class Stage:
    """One stage's working on the training rows. Its arrays are made on request, so ask before the loop moves on."""

    learner: Any
    unit: float  # what 1 in `fitted` is in y's units
    loss: Loss  # the boosting loss and the line search's, as fixed for this stage
    search_loss: Loss
    coef: float
    step: float  # F grows by step * fitted
    gain: float  # the mean square of that growth
    descent: Descent | None = field(repr=False)

    def at(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        """`residual`, `target` and `fitted` on these rows, at a cost that does not grow with the others."""
        if self.descent is None:
            raise RuntimeError("The fit has moved past this stage. Read its arrays before taking the next one.")
        return self.descent.last_stage(rows)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return self.at(slice(None))

    @property
    def residual(self) -> Array:
        """y - F before this stage."""
        return self._arrays[0]

    @property
    def target(self) -> Array:
        """The pseudo-residuals, as the learner saw them."""
        return self._arrays[1]

    @property
    def fitted(self) -> Array:
        """The learner's predictions."""
        return self._arrays[2]


def boost(fitter: Any, y: Array, start: Array, weight: Array | None, recipe: Recipe, seed: int) -> Iterator[Stage]:
    """Yield stages for as long as the caller takes them.

    `start` is the base. If y has several columns they share each stage's coefficient.
    """
    rng, search = np.random.default_rng(seed), recipe.line_search
    n_rows, width = len(y), y.size // len(y)
    w = weight if weight is None or width == 1 else np.repeat(weight, width)
    one_loss = recipe.search_loss is recipe.loss
    boosting, searching = recipe.loss.near(y), recipe.search_loss.near(y)
    by_leaf = hasattr(fitter, "search_leaves") and one_loss and search.opt_method != "none"
    # Where every leaf already holds its best value, the best coefficient is 1.
    is_optimal = by_leaf and search.opt_method == "exact" and not search.regularization and not fitter.shrinks_leaves
    descent = LeafDescent(fitter, y, start) if by_leaf else Descent(fitter, y, start, w, recipe.rescale)
    del y, start
    while True:
        d = descent.d
        stage_seed = int(rng.integers(2**31))
        rows = _draw_rows(n_rows, recipe.subsample, rng)
        loss = boosting.fixed_at(d, w)
        search_loss = loss if one_loss else searching.fixed_at(d, w)
        gradient = loss.pseudo_residual(d)
        size, unit = root_mean_square(gradient, w), None
        if recipe.rescale and size > 0:
            unit = size if loss.degree == 2 else mean_size(d, w) or 1.0
        if not math.isfinite(size + (unit or 0.0)):
            raise ValueError(f"The residuals overflowed. Lower the learning_rate from {recipe.learning_rate:g}.")

        learner, reach = descent.fit(loss, gradient, size, unit, rows, stage_seed)
        coef, unit = float(reach > 0 and bool(d[0] or d.any())), unit or 1.0
        if coef and not is_optimal:
            bag = slice(None) if rows is None else (rows[:, None] * width + np.arange(width)).ravel()
            bag_weight = w if w is None or rows is None else w[bag] / w[bag].mean()
            coef = search.coefficient(search_loss, d[bag], descent.fitted()[bag], bag_weight, stage_seed, unit)
        step = recipe.learning_rate * coef * unit
        descent.advance(step)
        stage = Stage(learner, unit, loss, search_loss, coef, step, step * reach * step * reach, descent)
        yield stage
        stage.descent = None


def _draw_rows(n_rows: int, fraction: float, rng: np.random.Generator) -> Array | None:
    if fraction == 1:
        return None
    drawn = np.zeros(n_rows, dtype=bool)
    drawn[rng.choice(n_rows, max(1, round(fraction * n_rows)), replace=False)] = True
    return np.flatnonzero(drawn)
