"""The residuals of a fit in progress, and the two ways of fitting a stage to them and stepping along it."""

import itertools
import math
from typing import Any

import numpy as np
from sklearn import config_context

from boostlab.aliases import Array
from boostlab.loss.losses import NEGLIGIBLE, Loss
from boostlab.loss.sums import root_mean_square

# A learner whose predictions are this small beside its target found nothing; stretching them would fit rounding noise.
NOTHING_FOUND = 1e-10


class Descent:
    """For any learner: it is fitted to the pseudo-residuals, and its predictions are the direction."""

    has_fitted = False

    def __init__(self, fitter: Any, y: Array, start: Array, weight: Array | None, rescale: bool) -> None:
        self.fitter, self.shape, self.weight = fitter, y.shape, weight
        # Measuring from the base keeps small residuals precise. Without rescaling the arithmetic is the textbook's to
        # the last bit, which decides how scikit-learn's trees break ties.
        self.y: Array = (y - start if rescale else y).ravel()
        self.F: Array = np.zeros(y.size) if rescale else start.flatten()
        self.d = self.y - self.F

    def fit(
        self, loss: Loss, gradient: Array, size: float, unit: float | None, rows: Array | None, seed: int
    ) -> tuple[Any, float]:
        """The stage's learner, and the root mean square of its predictions, or 0 if it found nothing.

        `size` is that of `gradient`. `unit` is None unless the learner is to see pseudo-residuals of size 1.
        """
        self.target = gradient if unit is None else gradient / size
        with config_context(skip_parameter_validation=self.has_fitted or None):  # every stage has the same settings
            learner, fitted = self.fitter.fit(self.target.reshape(self.shape), rows, seed)
        self.has_fitted = True
        self.h = np.asarray(fitted, dtype=float).ravel()
        reach = root_mean_square(self.h, self.weight)
        if not math.isfinite(reach):
            raise ValueError(f"The learner {type(learner).__name__} predicted blanks or infinities on training rows.")
        return learner, reach if reach > NOTHING_FOUND * (size if unit is None else 1.0) > 0 else 0.0

    def fitted(self) -> Array:
        return self.h

    def advance(self, step: float) -> None:
        self.F += step * self.h
        self.before, self.d = self.d, self.y - self.F

    def last_stage(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        """The residuals before the last step, the pseudo-residuals as the learner saw them, and its predictions."""
        return self.before[rows], self.target[rows], self.h[rows]


class LeafDescent(Descent):
    """For a histogram tree: each leaf gets its own exact line search, and the residuals change in place.

    Signs and clipped residuals say which way a leaf should move but not how far, and no one coefficient suits all.
    """

    def __init__(self, fitter: Any, y: Array, start: Array) -> None:
        self.fitter, self.d = fitter, np.subtract(y, start, dtype=float).ravel()
        self.stages = itertools.count()

    def fit(
        self, loss: Loss, gradient: Array, size: float, unit: float | None, rows: Array | None, seed: int
    ) -> tuple[Any, float]:
        search = loss.leaf_search()
        # A split on rounding noise leaves means as they were, but would give searched leaves different values.
        purity = {"purity": NEGLIGIBLE} if search else {}
        self.fitter.grow(gradient, rows, seed, next(self.stages), **purity)  # the same tree for any size of target
        self.gradient, self.size = None if gradient is self.d else gradient, 1.0 if unit is None else size
        self.tree, reach = self.fitter.search_leaves(self.d, unit or 1.0, **search)
        return self.tree, reach if search or reach * (unit or 1.0) > NOTHING_FOUND * size else 0.0

    def fitted(self) -> Array:
        return np.asarray(self.fitter.predictions(self.tree))

    def advance(self, step: float) -> None:
        self.step = step
        self.fitter.add_to(self.d, self.tree, -step)

    def last_stage(self, rows: Array | slice) -> tuple[Array, Array, Array]:
        fitted = self.fitted()[rows] if isinstance(rows, slice) else self.fitter.predictions(self.tree, rows)
        before = self.step * fitted
        before += self.d[rows]
        return before, (before if self.gradient is None else self.gradient[rows]) / self.size, fitted
