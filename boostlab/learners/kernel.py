"""Kernel ridge and the Gaussian process mean, with one factorisation for all stages."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.gaussian_process.kernels import Matern
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from boostlab.aliases import Array, TableLike
from boostlab.options import check_number

Block = tuple[slice, Array]  # rows, and their similarity to the training rows
_NOISE_RATIOS = np.logspace(-4, 4, 33)
_BLOCK_CELLS = 2**20
_KEPT_CELLS = 2**24  # 128 MB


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

    def fit(self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, dtype=float)
        weight = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        fitted, _ = self.prepare(X, weight).fit(y, None, 0)
        self.X_, self.dual_ = fitted.X_, fitted.dual_
        return self

    def predict(self, X: TableLike) -> Array:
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

    def prepare_rows(self, X: Array) -> Array | tuple[Block, ...]:
        """What to give `add_predictions` for X, if it is called once for each stage."""
        return tuple(self._blocks(X, self.X_)) if len(X) * len(self.X_) <= _KEPT_CELLS else X

    def _blocks(self, X: Array, Z: Array) -> Iterator[Block]:
        for rows in gen_batches(len(X), max(1, _BLOCK_CELLS // len(Z))):
            yield rows, self.kernel(X[rows], Z)

    @staticmethod
    def add_predictions(
        learners: list["KernelLearner"], steps: list[float], X: Array | tuple[Block, ...], out: Array
    ) -> None:
        for rows, similarity in X if isinstance(X, tuple) else learners[0]._blocks(X, learners[0].X_):
            for learner, step in zip(learners, steps, strict=True):
                out[rows] += step * (similarity @ learner.dual_)


class _Fitter:
    def __init__(self, learner: KernelLearner, X: Array, weight: Array | None) -> None:
        self.learner, self.X = learner, X
        self.root = np.ones(len(X)) if weight is None else np.sqrt(weight)
        self.similarity = np.empty((len(X), len(X)))
        for rows, block in learner._blocks(X, X):  # in one piece, the kernel's temporaries would be several times this
            self.similarity[rows] = block
        self.whole: Callable[[Array], Array] | None = None

    def fit(self, target: Array, rows: Array | None, seed: int) -> tuple[KernelLearner, Array]:
        if rows is None:
            rows = np.arange(len(self.X))
            solve = self.whole = self.whole or self._solver(rows)
        else:
            solve = self._solver(rows)
        learner = clone(self.learner)
        learner.X_, learner.n_features_in_, learner.dual_ = self.X, self.X.shape[1], np.zeros(len(self.X))
        learner.dual_[rows] = self.root[rows] * solve((self.root * target)[rows])
        return learner, self.similarity @ learner.dual_

    def _solver(self, rows: Array) -> Callable[[Array], Array]:
        weighted, alpha = self.similarity[np.ix_(rows, rows)], self.learner.alpha
        weighted *= self.root[rows]
        weighted *= self.root[rows, None]
        if alpha and alpha > 1e-10 * weighted.trace():  # safely positive definite, and Cholesky is far quicker
            weighted.flat[:: len(rows) + 1] += alpha
            return partial(cho_solve, cho_factor(weighted.T, overwrite_a=True), check_finite=False)
        values, vectors = eigh(weighted.T, overwrite_a=True, check_finite=False)
        values = np.maximum(values, 0)

        def solve(target: Array) -> Array:
            projected = target @ vectors
            return vectors @ (projected / (values + (alpha or _likeliest_noise(values, projected))))

        return solve


def _likeliest_noise(values: Array, projected: Array) -> float:
    """The ratio of noise to signal variance that maximises the marginal likelihood, with the amplitude profiled out."""
    variances = values + _NOISE_RATIOS[:, None]
    amplitude = (projected**2 / variances).mean(axis=1)
    return float(_NOISE_RATIOS[np.argmin(amplitude * np.exp(np.log(variances).mean(axis=1)))])
