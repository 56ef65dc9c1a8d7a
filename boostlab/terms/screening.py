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

    def products(self) -> dict[tuple[int, int], Array]:
        """Of each pair among the values and the derivatives."""
        return {(i, j): self.rows[i] * self.rows[j] for i in range(len(self.rows)) for j in range(i + 1)}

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
        for (i, j), product in block.products().items():
            whole = product @ squares
            whole = whole * (1 + _RIDGE) + 1e-300 if i == j else whole
            gram[i, j] = gram[j, i] = whole - np.einsum("kcp,kcp->kc", shared[i], shared[j])
        alone = moments[0] / gram[0, 0]
        solution = _solve(gram, moments)
        steps = solution[1:] / solution[0]
        is_trusted = (steps**2).sum(axis=0) < _TRUSTED**2
        gain = np.where(is_trusted, (solution * moments).sum(axis=0), alone * moments[0])
        steps = np.moveaxis(np.where(is_trusted, steps, 0.0), 0, -1)
        return Screened(self.share(self.total - gain), steps, alone / block.lengths[0][:, None])

    def add_pairs(self, terms: Array) -> tuple[Array, Array]:
        """For each pair of weighted `terms`, the share that would remain, and the coefficient of the first."""
        beyond = self.beyond(terms)
        gram, moments = beyond @ beyond.T, beyond @ self.residual
        squares = np.diag(gram) + _RIDGE * np.einsum("kn,kn->k", terms, terms)
        first = (moments[:, None] * squares - gram * moments) / (np.outer(squares, squares) - gram**2)
        gain = first * moments[:, None]
        return self.share(self.total - gain - gain.T), first

    def share(self, left: Array) -> Array:
        """Of the sum of squares. Far below zero, rounding has spoilt it."""
        return np.where(left > -1e-6 * self.total, np.maximum(left / self.total, 1e-12), np.inf)


class Multiplied:
    """The regression that multiplies a part of the formula by a shape G, with a free scale.

    Its columns are ``outside + G * inside``, and the last is the target. So their products with one another are matrix
    products with G and its square.
    """

    def __init__(self, linear: Linearised, part: Array, slopes: Array) -> None:
        """`part` is weighted, as are its `slopes` by each constant."""
        self.linear, self.size, zero = linear, float(np.linalg.norm(part)), np.zeros_like(part)
        turned, root_n = linear.whitening @ slopes, np.sqrt(len(part))
        unit = part / self.size * root_n
        inside = np.vstack([turned * root_n, unit, zero])
        outside = np.vstack([linear.basis - turned, zero, (linear.residual + part) / self.size])
        self.scale_at = len(turned)
        self.upper = i, j = np.triu_indices(len(inside))
        self.by_square, self.by_shape = inside[i] * inside[j], inside[i] * outside[j] + outside[i] * inside[j]
        self.alone = (outside @ outside.T)[i, j, None]
        self.inside, self.outside = unit * inside, unit * outside

    def screen(self, block: Block, products: dict[tuple[int, int], Array]) -> Screened:
        """`products` are the block's own, which serve every part."""
        n_slopes = len(block.starts)
        gram = self._gram(block, products)
        with_part = self.inside[:-1] @ products[0, 0].T
        solution = _solve(gram[:-1, :-1], gram[:-1, -1])
        left = (gram[-1, -1] - (solution * gram[:-1, -1]).sum(axis=0)) * self.size**2
        scale = (solution[n_slopes:] * with_part).sum(axis=0) / with_part[self.scale_at]
        steps = solution[:n_slopes] / scale
        is_trusted = (steps**2).sum(axis=0) < _TRUSTED**2
        left, steps = np.where(is_trusted, left, self.linear.total), np.where(is_trusted, steps, 0.0)
        coefficient = scale * np.sqrt(self.inside.shape[1]) / block.lengths[0]  # G has length 1, and `unit` √n
        return Screened(self.linear.share(left)[:, None], steps.T[:, None], coefficient[:, None])

    def _gram(self, block: Block, products: dict[tuple[int, int], Array]) -> Array:
        """The shape's derivatives come first."""
        n_slopes, size = len(block.starts), len(block.starts) + len(self.inside)
        gram = np.empty((size, size, len(block.kind)))
        i, j = (n_slopes + each for each in self.upper)
        gram[i, j] = gram[j, i] = self.by_square @ products[0, 0].T + self.by_shape @ block.rows[0].T + self.alone
        for k in range(n_slopes):
            mixed = self.inside @ products[k + 1, 0].T + self.outside @ block.rows[k + 1].T
            gram[k, n_slopes:] = gram[n_slopes:, k] = mixed
            for other in range(k + 1):
                gram[k, other] = gram[other, k] = products[k + 1, other + 1] @ self.inside[self.scale_at]
        diagonal = np.arange(size - 1)
        gram[diagonal, diagonal] = gram[diagonal, diagonal] * (1 + _RIDGE) + 1e-300
        return gram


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
