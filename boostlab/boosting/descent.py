"""Where a fit in progress stands, and the two ways of fitting a stage there and stepping along it."""

import itertools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from sklearn import config_context

from boostlab.aliases import Array, Rows
from boostlab.loss.base import Derivatives, Loss, Raw
from boostlab.loss.links import IDENTITY
from boostlab.loss.residual import NEGLIGIBLE
from boostlab.loss.sums import dot, mean, root_mean_square
from boostlab.protocols import Fitter, LeafFitter, NewtonFitter, Predictor

# A learner whose predictions are this small beside its target found nothing; stretching them would fit rounding noise.
NOTHING_FOUND = 1e-10
ROUNDING = 1e-14


class StageRows(NamedTuple):
    """Some training rows as a stage met them. For a loss of the residual alone, y and raw may be shifted alike."""

    y: Array
    raw: Array  # before the stage
    target: Array  # the pseudo-residuals, as the learner saw them
    fitted: Array  # the learner's predictions


class Descent(ABC):
    """`y` and `raw` are flat, with the targets of one row side by side."""

    y: Array
    raw: Raw
    first_level: float  # before any stage
    is_optimal = False  # whether the last learner's predictions are already the best step

    @abstractmethod
    def fit(
        self, loss: Loss, derivatives: Derivatives, size: float, unit: float | None, rows: Array | None, seed: int
    ) -> tuple[Predictor, float]:
        """The stage's learner, and the root mean square of its predictions, or 0 if it found nothing.

        `size` is that of the pseudo-residuals. `unit` is None unless the learner is to see pseudo-residuals of size 1.
        """

    @abstractmethod
    def fitted(self) -> Array:
        """The last learner's predictions."""

    @abstractmethod
    def bounded(self, coef: float, unit: float, loss: Loss, derivatives: Derivatives) -> float:
        """The line search's coefficient, held back under a link, where the best one may be endless."""

    @abstractmethod
    def advance(self, step: float) -> None:
        """Add `step` times those to the raw predictions."""

    @abstractmethod
    def level(self) -> float:
        """The mean raw prediction, up to a constant."""

    @abstractmethod
    def last_stage(self, rows: Rows) -> StageRows: ...


class LearnerDescent(Descent):
    """For any learner: it is fitted to the pseudo-residuals, and its predictions are the direction."""

    raw: Array
    has_fitted = False

    def __init__(self, fitter: Fitter, y: Array, start: Array, weight: Array | None, from_base: bool) -> None:
        self.fitter, self.shape, self.weight = fitter, y.shape, weight
        # Measuring from the base keeps small residuals precise. Otherwise the arithmetic is the textbook's to the last
        # bit, which decides how scikit-learn's trees break ties.
        self.y = (y - start if from_base else y).ravel()
        self.raw = np.zeros(y.size) if from_base else start.ravel()
        self.first_level = self.level()

    def fit(
        self, loss: Loss, derivatives: Derivatives, size: float, unit: float | None, rows: Array | None, seed: int
    ) -> tuple[Predictor, float]:
        self.target = derivatives.gradient if unit is None else derivatives.gradient / size
        if loss.link is not IDENTITY and isinstance(self.fitter, NewtonFitter):
            self.fitter.reweight(loss.curvature(self.y, self.raw))
        with config_context(skip_parameter_validation=self.has_fitted or None):  # every stage has the same settings
            learner, fitted = self.fitter.fit(self.target.reshape(self.shape), rows, seed)
        self.has_fitted = True
        self.h = np.asarray(fitted, dtype=float).ravel()
        length = root_mean_square(self.h, self.weight)
        if not math.isfinite(length):
            raise ValueError(f"The learner {type(learner).__name__} predicted blanks or infinities on training rows.")
        target_size = size if unit is None else 1.0
        return learner, length if length > NOTHING_FOUND * target_size > 0 else 0.0

    def fitted(self) -> Array:
        return self.h

    def bounded(self, coef: float, unit: float, loss: Loss, derivatives: Derivatives) -> float:
        largest = float(np.abs(self.h).max())
        if abs(coef) * unit * largest < loss.link.max_step * (1 - NEGLIGIBLE):
            return coef
        unexpected = dot(self.h if self.weight is None else self.weight * self.h, derivatives.gradient) / largest
        return math.copysign(loss.longest_step(unexpected, derivatives) / (unit * largest), coef)

    def advance(self, step: float) -> None:
        self.before, self.raw = self.raw, self.raw + step * self.h

    def level(self) -> float:
        return mean(self.raw, self.weight)

    def last_stage(self, rows: Rows) -> StageRows:
        return StageRows(self.y[rows], self.before[rows], self.target[rows], self.h[rows])


class LeafDescent(Descent):
    """For a histogram tree: the loss gives each leaf its best step, and one array changes in place.

    Signs and clipped residuals say which way a leaf should move but not how far, and no one coefficient suits all.
    """

    def __init__(self, fitter: LeafFitter, y: Array, start: Array, weight: Array | None, as_residuals: bool) -> None:
        self.fitter, self.weight, self.stages = fitter, weight, itertools.count()
        self.moving = np.subtract(y, start, dtype=float).ravel() if as_residuals else np.array(start, float).ravel()
        self.y, self.raw = (self.moving, 0.0) if as_residuals else (np.ascontiguousarray(y.ravel()), self.moving)
        self.sign = -1.0 if as_residuals else 1.0
        self.first_level = self.level()

    def fit(
        self, loss: Loss, derivatives: Derivatives, size: float, unit: float | None, rows: Array | None, seed: int
    ) -> tuple[Predictor, float]:
        # A split on rounding noise leaves means as they were, but would give searched leaves different values.
        purity, gradient = ROUNDING if loss.leaves_are_means else NEGLIGIBLE, derivatives.gradient
        self.fitter.grow(gradient, rows, seed, next(self.stages), purity)  # the same tree for any size of target
        self.gradient = None if gradient is self.moving else gradient
        self.size = 1.0 if unit is None else size
        values = loss.leaf_values(self.fitter, self.y, self.raw, self.weight, derivatives)
        self.tree, length = self.fitter.set_leaves(values, unit or 1.0)
        self.is_optimal = not self.fitter.changed_values
        found_nothing = loss.leaves_are_means and length * (unit or 1.0) <= NOTHING_FOUND * size
        return self.tree, 0.0 if found_nothing else length

    def fitted(self) -> Array:
        return self.fitter.predictions(self.tree)

    def bounded(self, coef: float, unit: float, loss: Loss, derivatives: Derivatives) -> float:
        return min(max(coef, -1.0), 1.0)  # the loss has already held back each leaf

    def advance(self, step: float) -> None:
        self.step = step
        self.fitter.add_to(self.moving, self.tree, self.sign * step)

    def level(self) -> float:
        return self.sign * mean(self.moving, self.weight)

    def last_stage(self, rows: Rows) -> StageRows:
        fitted = self.fitted()[rows] if isinstance(rows, slice) else self.fitter.predictions(self.tree, rows)
        before = self.moving[rows] - self.sign * self.step * fitted
        target = (before if self.gradient is None else self.gradient[rows]) / self.size
        y, raw = (before, np.zeros(len(before))) if self.y is self.moving else (self.y[rows], before)
        return StageRows(y, raw, target, fitted)
