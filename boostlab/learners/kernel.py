"""Kernel ridge and the Gaussian process mean, with one factorisation for all stages."""

from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process.kernels import Matern
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from boostlab.options import check_number

Array = np.ndarray
_NOISE_RATIOS = np.logspace(-4, 4, 33)
_BLOCK_CELLS = 2**20


class KernelLearner(RegressorMixin, BaseEstimator):
    """Kernel regression that keeps only one number per row, where scikit-learn's Gaussian process keeps a matrix.

    Parameters
    ----------
    length_scale : float
        In units of the typical distance between standardised rows.
    nu : float
        The Matérn smoothness; infinity is the Gaussian kernel.
    alpha : float or None
        The ridge penalty. None takes the noise level of highest marginal likelihood, as a Gaussian process does.
    """

    X_: Array
    dual_: Array

    def __init__(self, length_scale: float = 1.0, nu: float = np.inf, alpha: float | None = 1.0) -> None:
        self.length_scale = length_scale
        self.nu = nu
        self.alpha = alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=float)
        weight = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        fitted, _ = self.prepare(X, weight).fit(y, None, 0)
        self.X_, self.dual_ = fitted.X_, fitted.dual_
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        out = np.zeros(len(X))
        self.add_predictions([self], [1.0], X, out)
        return out

    def prepare(self, X: Array, sample_weight: Array | None) -> "_Fitter":
        check_number("length_scale", self.length_scale, above=0)
        if self.alpha is not None:
            check_number("alpha", self.alpha, above=0)
        return _Fitter(self, np.array(X, dtype=float), sample_weight)

    def kernel(self, X: Array, Z: Array) -> Array:
        return np.asarray(Matern(self.length_scale * np.sqrt(X.shape[1]), nu=self.nu)(X, Z))

    @staticmethod
    def add_predictions(learners: list["KernelLearner"], steps: list[float], X: Array, out: Array) -> None:
        first = learners[0]
        for rows in gen_batches(len(X), max(1, _BLOCK_CELLS // len(first.X_))):
            similarity = first.kernel(X[rows], first.X_)
            for learner, step in zip(learners, steps, strict=True):
                out[rows] += step * (similarity @ learner.dual_)


class _Fitter:
    def __init__(self, learner: KernelLearner, X: Array, weight: Array | None) -> None:
        self.learner, self.X = learner, X
        self.root = np.ones(len(X)) if weight is None else np.sqrt(weight)
        self.similarity = learner.kernel(X, X)
        self.whole: tuple[Array, Array] | None = None

    def fit(self, target: Array, rows: Array | None, seed: int) -> tuple[KernelLearner, Array]:
        if rows is None:
            rows = np.arange(len(self.X))
            self.whole = self.whole or self._spectrum(rows)
            values, vectors = self.whole
        else:
            values, vectors = self._spectrum(rows)
        projected = (self.root * target)[rows] @ vectors
        alpha = self.learner.alpha or _likeliest_noise(values, projected)
        learner = clone(self.learner)
        learner.X_, learner.n_features_in_, learner.dual_ = self.X, self.X.shape[1], np.zeros(len(self.X))
        learner.dual_[rows] = self.root[rows] * (vectors @ (projected / (values + alpha)))
        return learner, self.similarity @ learner.dual_

    def _spectrum(self, rows: Array) -> tuple[Array, Array]:
        weighted = self.similarity[np.ix_(rows, rows)]
        weighted *= self.root[rows]
        weighted *= self.root[rows, None]
        values, vectors = eigh(weighted.T, overwrite_a=True, check_finite=False)
        return np.maximum(values, 0), vectors


def _likeliest_noise(values: Array, projected: Array) -> float:
    """The ratio of noise to signal variance that maximises the marginal likelihood, with the amplitude profiled out."""
    variances = values + _NOISE_RATIOS[:, None]
    amplitude = (projected**2 / variances).mean(axis=1)
    return float(_NOISE_RATIOS[np.argmin(amplitude * np.exp(np.log(variances).mean(axis=1)))])
