"""Finding the few columns that matter in a table with too many for its rows, by forward selection."""

from typing import NamedTuple

import numpy as np
from scipy.stats import chi2
from sklearn.utils.extmath import randomized_svd

from boostlab.aliases import Array
from boostlab.evaluation.batches import Target
from boostlab.learners.process.model import winsorise

DEGREE = 3
MOST_CLEAR, MOST_COMPONENTS = 32, 20


class Screen(NamedTuple):
    """Every column, the most promising first, and how many of those explain more than chance would."""

    ranking: Array
    n_clear: int


def screen(X: Array, targets: list[Target]) -> Screen:
    """Several targets take turns to name a column.

    >>> from boostlab.loss.residual import Squared
    >>> X = np.random.default_rng(0).normal(size=(200, 500))
    >>> screen(X, [Target.of_residuals(Squared(), 3 * X[:, 7] + X[:, 300] ** 2)]).ranking[:2]
    array([  7, 300])
    """
    curves = _curves(X)
    screens = [_select(curves, _descent(target)) for target in targets]
    clear = np.unique(np.concatenate([each.ranking[: each.n_clear] for each in screens]))
    places = np.min([np.argsort(each.ranking) for each in screens], axis=0)
    places[clear] -= len(places)
    return Screen(np.argsort(places, kind="stable"), len(clear))


def clear_components(X: Array, seed: int) -> Array:
    """A matrix that takes standardised X to those of its principal components that stand out from noise."""
    n_rows, n_columns = X.shape
    _, sizes, axes = randomized_svd(X - X.mean(axis=0), min(MOST_COMPONENTS, n_rows), n_iter=2, random_state=seed)
    is_clear = sizes > np.sqrt(n_rows) + np.sqrt(n_columns)  # the largest that unrelated columns would give
    return np.asarray(axes[is_clear].T * np.sqrt(n_rows) / sizes[is_clear])


def _descent(target: Target) -> Array:
    """The direction in which the loss falls from the best constant."""
    raw = target.start + target.best_constant()
    gradient = winsorise(target.loss.fixed_at(target.y, raw, target.weight).pseudo_residual(target.y, raw))
    return gradient if target.weight is None else gradient * target.weight


def _curves(X: Array) -> Array:
    """By degree, column and row: orthonormal polynomials of each column, whose tails are cut short."""
    values = np.clip(np.ascontiguousarray(X.T, dtype=np.float32), -3, 3)
    curves, power = np.zeros((DEGREE, *values.shape), np.float32), values
    for k, curve in enumerate(curves):
        left = power - power.mean(axis=1, keepdims=True)
        for earlier in curves[:k]:
            left -= earlier * np.einsum("ij,ij->i", earlier, left)[:, None]
        length = np.linalg.norm(left, axis=1, keepdims=True)
        np.divide(left, length, out=curve, where=length > 0.01)  # a column of two values has only a line
        power = curve * values
    return curves


def _select(curves: Array, y: Array) -> Screen:
    """Each step takes the column that best explains what is left, by its curve or by its product with one taken."""
    lines, (_, n_columns, n_rows) = curves[0], curves.shape
    chosen, design, bar = list[int](), [np.ones(n_rows)], chi2.isf(1 / n_columns, DEGREE)
    promise = np.zeros(n_columns)
    while True:
        terms = np.column_stack(design)
        left = y - terms @ np.linalg.lstsq(terms, y, rcond=1e-6)[0]
        left = (left * np.sqrt(n_rows - len(design)) / (np.linalg.norm(left) or 1.0)).astype(np.float32)
        products = n_rows * (lines @ (lines[chosen] * left).T) ** 2
        gains = np.maximum(((curves @ left) ** 2).sum(axis=0), products.max(axis=1, initial=0))
        gains[chosen] = -1
        promise, j = np.maximum(promise, gains), int(gains.argmax())
        if gains[j] < bar or len(chosen) >= min(MOST_CLEAR, n_rows // (3 * DEGREE)):
            break
        design += [*curves[:, j], *(lines[j] * lines[k] for k in np.compress(products[j] > bar, chosen))]
        chosen.append(j)
    promise[chosen] = promise.max() + np.arange(len(chosen), 0, -1)
    return Screen(np.argsort(-promise, kind="stable"), len(chosen))
