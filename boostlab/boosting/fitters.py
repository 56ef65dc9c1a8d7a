"""Fitting copies of any scikit-learn estimator, with seeds and weights passed the right way."""

from typing import Any, TypeVar

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # documented, despite its underscore
from sklearn.utils.validation import has_fit_parameter

from boostlab.aliases import Array, Table
from boostlab.protocols import Fitter, Predictor, PreparingLearner, Regressor
from boostlab.seeds import seeded_copy, unset_seeds

T = TypeVar("T")


def take(data: T, rows: Array | None) -> T:
    """Rows of an array or a table, by position."""
    return data if rows is None or data is None else _safe_indexing(data, rows)


def weight_parameter(estimator: Regressor, role: str) -> str:
    """The name under which `estimator.fit` takes sample weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{weight_parameter(last, role)}"
    if any(has_fit_parameter(estimator, name) for name in ("sample_weight", "fit_params", "params")):
        return "sample_weight"
    raise ValueError(
        f"The {role} {type(estimator).__name__} does not take sample weights. Choose another, or drop the weights."
    )


class CopyFitter:
    """Fits a fresh copy of a learner at each stage. A learner with a `prepare` method supplies its own fitter."""

    def __init__(self, learner: Regressor, X: Table, weight: Array | None, **fit_params: Any) -> None:
        self.learner, self.X, self.weight, self.fit_params = learner, X, weight, fit_params
        self.seeds = unset_seeds(learner)

    def fit(self, target: Array, rows: Array | None, seed: int) -> tuple[Predictor, Array]:
        """A learner fitted to `rows` (None is all), and its predictions for every row."""
        params = dict(self.fit_params)
        if self.weight is not None:
            params[weight_parameter(self.learner, "learner")] = take(self.weight, rows)
        learner = seeded_copy(self.learner, seed, self.seeds)
        learner.fit(take(self.X, rows), take(target, rows), **params)
        fitted = np.asarray(learner.predict(self.X))
        if fitted.size != target.size:
            raise ValueError(
                f"The learner {type(learner).__name__} predicted shape {fitted.shape} for a target of {target.shape}."
            )
        return learner, fitted


class LeastSquaresFitter(CopyFitter):
    """Iteratively reweighted least squares, with which a linear learner reaches a GLM in a few full stages."""

    curvature: Array | None = None

    def __init__(self, learner: Regressor, X: Table, weight: Array | None) -> None:
        super().__init__(learner, X, weight)
        self.row_weight = weight

    def reweight(self, curvature: Array) -> None:
        self.curvature = np.maximum(curvature / np.average(curvature, weights=self.row_weight), 1e-9)
        self.weight = self.curvature if self.row_weight is None else self.curvature * self.row_weight

    def fit(self, target: Array, rows: Array | None, seed: int) -> tuple[Predictor, Array]:
        return super().fit(target if self.curvature is None else target / self.curvature, rows, seed)


def make_fitter(learner: Regressor, X: Table, weight: Array | None) -> Fitter:
    if isinstance(learner, LinearRegression | Ridge):
        return LeastSquaresFitter(learner, X, weight)
    return learner.prepare(X, weight) if isinstance(learner, PreparingLearner) else CopyFitter(learner, X, weight)
