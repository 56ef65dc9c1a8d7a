"""The one stage loop, and the sum of stages that it builds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from boostlab.core.line_search import LineSearch
from boostlab.core.losses import Array, Loss

# A learner whose predictions are this small beside its target found nothing; stretching them would fit rounding noise.
NOTHING_FOUND = 1e-10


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


@dataclass(frozen=True)
class Stage:
    """One stage's working on the training rows. Its arrays are valid until the loop moves on."""

    learner: Any
    residual: Array  # y - F before this stage
    target: Array  # the pseudo-residuals, as the learner saw them
    fitted: Array  # the learner's predictions
    unit: float  # what 1 in `fitted` is in y's units
    loss: Loss  # the boosting loss and the line search's, as fixed for this stage
    search_loss: Loss
    coef: float
    step: float  # F grows by step * fitted
    gain: float  # the mean square of that growth


def boost(fitter: Any, y: Array, start: Array, weight: Array | None, recipe: Recipe, seed: int) -> Iterator[Stage]:
    """Yield stages for as long as the caller takes them.

    `start` is the base. If y has several columns they share each stage's coefficient.
    """
    rng = np.random.default_rng(seed)
    shape = y.shape
    # Measuring from the base keeps small residuals precise. Without rescaling the arithmetic is the textbook's to
    # the last bit, which decides how scikit-learn's trees break ties.
    y, F = ((y - start).ravel(), np.zeros(y.size)) if recipe.rescale else (y.ravel(), start.flatten())
    w = None if weight is None else np.repeat(weight, y.size // shape[0])
    while True:
        d = y - F
        stage_seed = int(rng.integers(2**31))
        rows = _draw_rows(shape[0], recipe.subsample, rng)
        loss = recipe.loss.fixed_at(d, w)
        search_loss = loss if recipe.search_loss is recipe.loss else recipe.search_loss.fixed_at(d, w)
        target = loss.pseudo_residual(d)
        size, unit = _rms(target, w), 1.0
        if recipe.rescale and size > 0:
            unit = size if loss.degree == 2 else float(np.average(np.abs(d), weights=w)) or 1.0
            target, size = target / size, 1.0

        learner, fitted = fitter.fit(target.reshape(shape), rows, stage_seed)
        h = np.asarray(fitted, dtype=float).ravel()
        reach = _rms(h, w)
        if not np.isfinite(reach):
            raise ValueError(f"The learner {type(learner).__name__} predicted blanks or infinities on training rows.")

        coef = 0.0
        if reach > NOTHING_FOUND * size > 0 and d.any():
            bag = slice(None) if rows is None else np.arange(d.size).reshape(shape)[rows].ravel()
            bag_weight = None if w is None else w[bag] / w[bag].mean()
            scaled = d / unit
            scaled_loss = recipe.search_loss.fixed_at(scaled, w)
            coef = recipe.line_search.coefficient(scaled_loss, scaled[bag], h[bag], bag_weight, stage_seed)
        step = recipe.learning_rate * coef * unit
        yield Stage(learner, d, target, h, unit, loss, search_loss, coef, step, (step * reach) ** 2)
        F += step * h


def _draw_rows(n_rows: int, fraction: float, rng: np.random.Generator) -> Array | None:
    if fraction == 1:
        return None
    return np.sort(rng.choice(n_rows, max(1, round(fraction * n_rows)), replace=False))


def _rms(values: Array, weight: Array | None) -> float:
    return float(np.sqrt((values if weight is None else weight * values) @ values / len(values)))
