"""Scoring thousands of terms at once, each by one Gauss-Newton step in all the constants from a point of its grid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.expression import parse
from boostlab.formula.tree import differentiate
from boostlab.terms.law import Piece
from boostlab.terms.monomials import Monomial
from boostlab.terms.shapes import Shape

_TRUSTED = 0.5  # a step may change a shape by this share of its size
_RIDGE = 1e-11


@dataclass(frozen=True, eq=False)
class Block:
    """Shapes with equally many constants, worked out on the rows at each point of their grids."""

    kinds: list[tuple[Shape, Monomial]]
    kind: Array  # for each point
    starts: Array  # by constant and point
    rows: Array  # the values, then the derivative by each constant; by point and row; each of length 1
    lengths: Array  # what they were divided by

    @cached_property
    def costs(self) -> Array:
        return np.array([shape.cost + argument.cost for shape, argument in self.kinds])

    def piece(self, point: int, steps: Array) -> Piece:
        values = self.starts[:, point] + steps * self.lengths[0, point] / self.lengths[1:, point]
        shape, argument = self.kinds[self.kind[point]]
        return Piece(shape, argument, tuple(values.tolist()))


def make_blocks(kinds: Iterable[tuple[Shape, Monomial]], rows: Array, signal: Array) -> list[Block]:
    """The shapes on some of the rows. `signal` holds the residuals of all rows."""
    by_size: dict[int, list[Block]] = {}
    for shape, argument in kinds:
        block = _block(shape, argument, rows, signal)
        if len(block.kind):
            by_size.setdefault(len(block.rows), []).append(block)
    return [_joined(blocks) for blocks in by_size.values()]


def _block(shape: Shape, argument: Monomial, rows: Array, signal: Array) -> Block:
    u = np.broadcast_to(argument.values(), len(signal))
    grid = {name: values[:, None] for name, values in shape.grid(u, signal).items()}
    value, slopes = differentiate(parse(shape.template).root, {"u": u[rows], **grid}, shape.constants)
    starts = np.array([grid[name][:, 0] for name in shape.constants]).reshape(len(grid), -1 if grid else 1)
    columns = np.empty((1 + len(grid), starts.shape[1], len(rows)))
    columns[0] = value
    for row, name in zip(columns[1:], shape.constants, strict=True):
        row[:] = slopes.get(name, 0.0)
    kept = np.isfinite(columns[0].sum(axis=1)) & shape.is_safe(u, grid)
    return Block([(shape, argument)], np.zeros(kept.sum(), dtype=int), starts[:, kept], columns[:, kept], starts)


def _joined(blocks: Sequence[Block]) -> Block:
    rows = np.concatenate([block.rows for block in blocks], axis=1)
    rows[~np.isfinite(rows)] = 0.0
    lengths = np.empty(rows.shape[:2])
    for i, each in enumerate(rows):
        if i:  # a coefficient makes up for a change of size, so only a change of shape counts
            each -= np.einsum("kn,kn->k", each, rows[0])[:, None] * rows[0]
        lengths[i] = np.sqrt(np.einsum("kn,kn->k", each, each))
        lengths[i, ~(lengths[i] > 0)] = np.inf
        each /= lengths[i][:, None]
    kind = np.repeat(np.arange(len(blocks)), [len(block.kind) for block in blocks])
    starts = np.concatenate([block.starts for block in blocks], axis=1)
    return Block([block.kinds[0] for block in blocks], kind, starts, rows, lengths)


@dataclass(frozen=True)
class Screened:
    """The outcome for each point of a block (first axis) with each carrier (second axis)."""

    left: Array  # the share of the sum of squares that would remain
    steps: Array  # in the block's constants, on a last axis
    coefficient: Array


class Linearised:
    """A fitted formula's weighted residuals, and an orthonormal basis of what its constants can change."""

    def __init__(self, jacobian: Array, residual: Array) -> None:
        lengths = np.linalg.norm(jacobian, axis=1, keepdims=True) + 1e-300
        directions, singular, basis = np.linalg.svd(np.nan_to_num(jacobian / lengths), full_matrices=False)
        kept = singular > 1e-9
        self.basis = basis[kept]
        self.whitening = (directions[:, kept] / singular[kept] / lengths).T  # takes the Jacobian to the basis
        self.residual = self.beyond(residual)
        self.total = self.residual @ self.residual

    def beyond(self, values: Array) -> Array:
        """What the constants cannot make up for."""
        return values - values @ self.basis.T @ self.basis

    def add(self, block: Block, carriers: Array) -> Screened:
        """Adding each shape times each of the weighted `carriers`."""
        size, n_points, n_rows = block.rows.shape
        against = carriers[:, None] * np.vstack([self.basis, self.residual])
        products = (block.rows.reshape(-1, n_rows) @ against.reshape(-1, n_rows).T).reshape(
            size, n_points, *against.shape[:2]
        )
        shared, moments, squares = products[..., :-1], products[..., -1], (carriers**2).T
        gram = np.empty((size, *moments.shape))
        for i in range(size):
            for j in range(i + 1):
                whole = (block.rows[i] * block.rows[j]) @ squares
                whole = whole * (1 + _RIDGE) + 1e-300 if i == j else whole
                gram[i, j] = gram[j, i] = whole - np.einsum("kcp,kcp->kc", shared[i], shared[j])
        alone = moments[0] / gram[0, 0]
        solution = _solve(gram, moments)
        steps = solution[1:] / solution[0]
        is_trusted = (steps**2).sum(axis=0) < _TRUSTED**2
        gain = np.where(is_trusted, (solution * moments).sum(axis=0), alone * moments[0])
        steps = np.moveaxis(np.where(is_trusted, steps, 0.0), 0, -1)
        return Screened(self._share(self.total - gain), steps, alone / block.lengths[0][:, None])

    def add_pairs(self, terms: Array) -> tuple[Array, Array]:
        """For each pair of weighted `terms`, the share that would remain, and the coefficient of the first."""
        beyond = self.beyond(terms)
        gram, moments = beyond @ beyond.T, beyond @ self.residual
        squares = np.diag(gram) + _RIDGE * np.einsum("kn,kn->k", terms, terms)
        first = (moments[:, None] * squares - gram * moments) / (np.outer(squares, squares) - gram**2)
        gain = first * moments[:, None]
        return self._share(self.total - gain - gain.T), first

    def multiply(self, block: Block, part: Array, slopes: Array) -> Screened:
        """Multiplying a weighted `part` of the formula by each shape. It and its `slopes` span what can then change.

        With G for the shape, the columns are ``outside + G * inside``, so their products are three matrix products.
        """
        inside = self.whitening @ slopes
        outside = self.basis - inside
        size = float(np.linalg.norm(part))
        unit = part / size * np.sqrt(len(part))
        inside = np.vstack([inside * np.sqrt(len(part)), unit, np.zeros_like(part)])
        outside = np.vstack([outside, np.zeros_like(part), (self.residual + part) / size])
        return self._regress(block, inside, outside, unit, size)

    def _regress(self, block: Block, inside: Array, outside: Array, unit: Array, size: float) -> Screened:
        """The last column on the others, and on `unit` times each of the shape's derivatives."""
        shape, slopes = block.rows[0], block.rows[1:]
        n_slopes, n_fixed = len(slopes), len(inside)
        gram = np.empty((n_slopes + n_fixed, n_slopes + n_fixed, len(shape)))
        mixed = _pairs(inside, outside) @ shape.T
        gram[n_slopes:, n_slopes:] = _pairs(inside, inside) @ (shape * shape).T + mixed + mixed.swapaxes(0, 1)
        gram[n_slopes:, n_slopes:] += (outside @ outside.T)[..., None]
        for i, slope in enumerate(slopes):
            gram[i, n_slopes:] = gram[n_slopes:, i] = (unit * inside) @ (slope * shape).T + (unit * outside) @ slope.T
            for j in range(i + 1):
                gram[i, j] = gram[j, i] = (slope * slopes[j]) @ unit**2
        diagonal = np.arange(len(gram) - 1)
        gram[diagonal, diagonal] = gram[diagonal, diagonal] * (1 + _RIDGE) + 1e-300
        solution = _solve(gram[:-1, :-1], gram[:-1, -1])
        left = (gram[-1, -1] - (solution * gram[:-1, -1]).sum(axis=0)) * size**2
        scale = np.einsum("pk,kp->k", solution[n_slopes:], (shape * shape) @ (inside[:-1] * unit).T)
        scale /= (shape * shape) @ unit**2
        steps = solution[:n_slopes] / scale
        is_trusted = (steps**2).sum(axis=0) < _TRUSTED**2
        left, steps = np.where(is_trusted, left, self.total), np.where(is_trusted, steps, 0.0)
        return Screened(self._share(left)[:, None], steps.T[:, None], (scale / block.lengths[0])[:, None])

    def _share(self, left: Array) -> Array:
        return np.where(left > -1e-6 * self.total, np.maximum(left / self.total, 1e-12), np.inf)


def _pairs(left: Array, right: Array) -> Array:
    return left[:, None] * right


def _solve(matrix: Array, vector: Array) -> Array:
    """Many small positive definite systems, which lie along the last axes. Elimination in step beats a loop of them."""
    matrix, vector = matrix.copy(), vector.copy()
    for i in range(len(vector) - 1):
        ratios = matrix[i + 1 :, i] / matrix[i, i]
        matrix[i + 1 :, i + 1 :] -= ratios[:, None] * matrix[i, i + 1 :]
        vector[i + 1 :] -= ratios * vector[i]
    for i in reversed(range(len(vector))):
        vector[i] /= matrix[i, i]
        vector[:i] -= matrix[:i, i] * vector[i]
    return vector
