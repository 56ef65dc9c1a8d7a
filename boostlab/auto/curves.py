"""A generalised additive model: a smooth curve for each column, and smooth surfaces for pairs of the strongest.

Each term has a normal prior, whose variance is found by MacKay's evidence updates. So a term that the rows do not
support fades away, which suits counts and chances, where one row says little.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.isotonic import isotonic_regression
from sklearn.utils import gen_batches

from boostlab.aliases import Array
from boostlab.evaluation.batches import Target
from boostlab.jobs import pulse

SEGMENTS, TAIL = 12, 0.005  # a curve is flat beyond this share of the rows at each end
PERSISTENCE = 0.3  # the share of the rows over which a curve's slope is expected to last
PAIRED_COLUMNS, PAIRED_SHAPES = 6, 3
NEWTON_STEPS, EVIDENCE_STEPS = 6, 3
LONGEST_STEP = 3.0  # for any row, on the scale of the link
FIRST_VARIANCE, POOLING = 0.02, 0.1  # the pull of a term's variance towards its kind's, in degrees of freedom
DOUBT = 0.7  # the same pull towards 0 for a surface, as most pairs have none
BATCH_ROWS = 8192
LINE, BEND, SURFACE = range(3)


@dataclass(frozen=True)
class Shapes:
    """Functions of one column, by their values at the knots."""

    column: int
    knots: Array
    values: Array  # a row for each function

    @classmethod
    def of(cls, X: Array, column: int) -> Self:
        """A straight line, and then the prior's bends, the broadest first."""
        x = X[:, column].astype(float)
        knots = np.unique(x)
        if len(knots) > SEGMENTS + 1:
            inner = np.unique(np.quantile(x, np.linspace(TAIL, 1 - TAIL, SEGMENTS + 1)))
            knots = inner if len(inner) > 1 else knots[[0, -1]]
        mass = _knot_shares(x, knots)
        line = (knots - mass @ knots)[None]
        blocks = [line] if len(knots) < 3 else [line, _bends(mass)]
        return cls(column, knots, np.vstack([each / (np.sqrt(np.sum(each**2 @ mass)) or 1.0) for each in blocks]))

    def at(self, X: Array) -> Array:
        """A row for each function."""
        position = np.interp(X[:, self.column], self.knots, np.arange(len(self.knots)))
        below, values = position.astype(int), self.values.astype(np.float32)
        rises = np.diff(values, append=values[:, -1:])
        return np.asarray(values[:, below] + rises[:, below] * (position - below).astype(np.float32))

    def broadest(self) -> "Shapes":
        values = self.values if len(self.values) == 1 else self.values[1 : 1 + PAIRED_SHAPES]
        return Shapes(self.column, self.knots, values)


def _knot_shares(x: Array, knots: Array) -> Array:
    """The share of the rows that lies nearest to each knot."""
    nearest = np.searchsorted((knots[1:] + knots[:-1]) / 2, x)
    return (np.bincount(nearest, minlength=len(knots)) + 1) / (len(x) + len(knots))


def _bends(mass: Array) -> Array:
    """The principal functions of a curve whose rises from knot to knot are alike when near."""
    steps = np.arange(len(mass) - 1)
    ramps = (np.arange(len(mass))[:, None] > steps).astype(float)
    likeness = np.exp(-np.abs(steps[:, None] - steps) / (PERSISTENCE * len(steps)))
    functions = (ramps - mass @ ramps) @ np.linalg.cholesky(likeness)
    axes = np.linalg.svd(functions * np.sqrt(mass)[:, None], full_matrices=False)[2]
    return np.asarray(axes @ functions.T)


@dataclass(frozen=True)
class Surface:
    """The products of two columns' shapes."""

    first: Shapes
    second: Shapes

    def at(self, X: Array) -> Array:
        return (self.first.at(X)[:, None] * self.second.at(X)).reshape(-1, len(X))


@dataclass(frozen=True)
class Curves:
    """The fitted model."""

    offset: float
    curves: list[Shapes]  # one function each
    surfaces: list[tuple[Surface, Array]]  # each with its coefficients
    low: float = -np.inf
    high: float = np.inf

    def predict(self, X: Array) -> Array:
        total = np.full(len(X), self.offset)
        for curve in self.curves:
            total += np.interp(X[:, curve.column], curve.knots, curve.values[0])
        for surface, coefs in self.surfaces:
            total += np.einsum("k,kn->n", coefs, surface.at(X))
        return total.clip(self.low, self.high)


def fit_curves(X: Array, target: Target, columns: Array, signs: Array) -> Curves:
    """A column with a sign in `signs` gets a monotone curve, and no surface."""
    shapes = [Shapes.of(X, j) for j in columns]
    terms = [part for each in shapes for part in np.split(each.at(X), [1])]
    kinds = [LINE, BEND] * len(shapes)
    offset, coefs = _most_probable(terms, kinds, target)
    curves = _joined(shapes, coefs)
    sizes = [each.at(X).var() for each in curves]
    free = [shapes[k].broadest() for k in np.argsort(sizes, kind="stable")[::-1] if not signs[columns[k]]]
    surfaces = [Surface(*pair) for pair in combinations(free[:PAIRED_COLUMNS], 2)]
    if surfaces:
        terms += [each.at(X) for each in surfaces]
        offset, coefs = _most_probable(terms, kinds + [SURFACE] * len(surfaces), target)
    curves = [_monotone(each, X, signs[each.column]) for each in _joined(shapes, coefs)]
    model = Curves(offset, curves, list(zip(surfaces, coefs[len(kinds) :], strict=True)))
    # Terms that cancel on every training row may not on a new one, and the link would make that a vast prediction.
    fitted = model.predict(X)
    return replace(model, low=fitted.min(), high=fitted.max())


def _joined(shapes: list[Shapes], coefs: list[Array]) -> list[Shapes]:
    """Each column's line and bends as one function."""
    weights = [np.r_[coefs[2 * k], coefs[2 * k + 1]] for k in range(len(shapes))]
    return [Shapes(each.column, each.knots, w[None] @ each.values) for each, w in zip(shapes, weights, strict=True)]


def _monotone(curve: Shapes, X: Array, sign: int) -> Shapes:
    if not sign:
        return curve
    mass = _knot_shares(X[:, curve.column], curve.knots)
    values = isotonic_regression(curve.values[0], sample_weight=mass, increasing=bool(sign > 0))
    return Shapes(curve.column, curve.knots, values[None])


def _most_probable(terms: list[Array], kinds: list[int], target: Target) -> tuple[float, list[Array]]:
    """The offset and each term's coefficients, by Fisher scoring. A term has a row for each of its functions."""
    lengths = list(map(len, terms))
    design = np.vstack([*terms, np.ones(len(target.y), np.float32)])
    term_of, variances = np.repeat(np.arange(len(terms)), lengths), np.full(len(terms), FIRST_VARIANCE)
    coefs = np.r_[np.zeros(len(term_of)), target.best_constant()]
    correction = np.full(len(target.y), coefs[-1])
    for _ in range(NEWTON_STEPS):
        gradient, hessian = _derivatives(design, target, correction)
        for _ in range(EVIDENCE_STEPS):
            precisions = np.r_[1 / variances[term_of], 1e-6] + 1e-5 * hessian.diagonal()
            covariance = cho_solve(cho_factor(hessian + np.diag(precisions)), np.eye(len(coefs)))
            step = covariance @ (gradient - precisions * coefs)
            freedom = np.bincount(term_of, (1 - precisions * covariance.diagonal())[:-1], len(terms))
            squares = np.bincount(term_of, (coefs + step)[:-1] ** 2, len(terms))
            variances = _variances(squares, freedom, np.array(kinds))
        move = step.astype(np.float32) @ design
        share = 1 / max(1.0, np.abs(move).max() / LONGEST_STEP)
        coefs, correction = coefs + share * step, correction + share * move
    return float(coefs[-1]), np.split(coefs[:-1], np.cumsum(lengths)[:-1])


def _variances(squares: Array, freedom: Array, kinds: Array) -> Array:
    """For each term, its coefficients' sum of squares over the number of them that the rows determine."""
    usual = (np.bincount(kinds, squares) + 1e-3) / (np.bincount(kinds, freedom) + 0.1)
    return np.asarray((squares + POOLING * usual[kinds]) / (freedom + POOLING + DOUBT * (kinds == SURFACE)))


def _derivatives(design: Array, target: Target, correction: Array) -> tuple[Array, Array]:
    """The gradient and the expected Hessian of the log likelihood, in units of the dispersion."""
    raw, share = target.start + correction, 1.0 if target.weight is None else target.weight
    share = share / target.dispersion(correction)
    slope = share * target.loss.pseudo_residual(target.y, raw)
    root = np.sqrt(share * target.loss.curvature(target.y, raw))
    gradient, hessian = np.zeros(len(design)), np.zeros((len(design), len(design)))
    for rows in gen_batches(len(raw), BATCH_ROWS):
        pulse()
        scaled = design[:, rows] * root[rows].astype(np.float32)
        gradient += design[:, rows] @ slope[rows].astype(np.float32)
        hessian += scaled @ scaled.T
    return gradient, hessian
