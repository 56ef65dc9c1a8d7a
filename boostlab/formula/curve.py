"""A weighted least-squares problem, in which the constants that enter linearly are always solved exactly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import mul
from typing import Self

import numpy as np
from scipy.linalg import norm
from scipy.optimize import lsq_linear

from boostlab.aliases import Array
from boostlab.formula.operations import Value
from boostlab.formula.tree import (
    Node,
    absorbing_product,
    differentiate,
    evaluate,
    linear_names,
    names_in_steps,
    substitute,
)

SINGULAR = 1e-14  # a singular value this small, among columns of length 1, is rounding noise


@dataclass(frozen=True)
class Constants:
    """The constants to fit and their bounds. The rest are positions among the names."""

    names: tuple[str, ...]
    low: Array
    high: Array
    linear: Array
    nonlinear: Array
    in_steps: Array

    @classmethod
    def of(cls, root: Node, names: Sequence[str], bounds: Mapping[str, tuple[float, float]]) -> Self:
        low, high = np.array([bounds.get(name, (-np.inf, np.inf)) for name in names]).reshape(-1, 2).T
        linear, in_steps = linear_names(root, names), names_in_steps(root)
        is_linear = np.array([name in linear for name in names], dtype=bool)
        is_step = np.array([name in in_steps for name in names], dtype=bool)
        return cls(tuple(names), low, high, *map(np.flatnonzero, (is_linear, ~is_linear, is_step)))

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())

    def allow(self, values: Array) -> bool:
        return not self.bounded or bool(((self.low <= values) & (values <= self.high)).all())


@dataclass(frozen=True)
class Point:
    """Values of the constants, and how well they fit."""

    values: Array
    cost: float  # the weighted sum of squares; infinite where the formula is blank
    residual: Array  # weighted
    basis: Array  # orthonormal rows that span what the free linear constants can change
    converged: bool = True


@dataclass(frozen=True)
class Curve:
    """A formula to fit to rows. Its methods overflow freely, so call them under ``np.errstate(all="ignore")``."""

    root: Node
    constants: Constants
    columns: Mapping[str, Value]
    y: Array
    root_weight: Array

    @cached_property
    def _tree(self) -> Node:
        return substitute(self.root, self.columns)

    @cached_property
    def rounding(self) -> float:
        """A cost that rounding alone could explain."""
        return float(np.sum((4e-16 * self.root_weight * self.y) ** 2))

    def is_as_good(self, point: Point, other: Point) -> bool:
        return bool(np.sqrt(point.cost) <= np.sqrt(other.cost) * (1 + 1e-9) + 100 * np.sqrt(self.rounding))

    def take(self, rows: Array) -> Self:
        columns = {name: np.take(value, rows) if np.ndim(value) else value for name, value in self.columns.items()}
        return replace(self, columns=columns, y=self.y[rows], root_weight=self.root_weight[rows])

    def predict(self, values: Array) -> Array:
        return np.broadcast_to(evaluate(self._tree, dict(zip(self.constants.names, values, strict=True))), self.y.shape)

    def jacobian(self, values: Array, which: Array | None = None) -> Array:
        """The weighted derivatives, with a row for each constant, or for each in `which`."""
        which = np.arange(len(values)) if which is None else which
        slopes = self._linearise(values, which)[1]
        slopes[~np.isfinite(slopes)] = 0.0
        return slopes

    def project(self, values: Array) -> Point:
        """The point that has these nonlinear constants and the best linear ones."""
        values, linear = values.copy(), self.constants.linear
        values[linear] = 0.0
        offset, design = self._linearise(values, linear)
        target = self.root_weight * (self.y - offset)
        lengths = row_lengths(design)
        if not np.isfinite(lengths.sum() + target @ target):
            return Point(values, np.inf, target, design)
        lengths[lengths == 0] = 1.0
        design /= lengths[:, None]
        scaled, basis = _least_squares(design, target)
        values[linear] = scaled / lengths
        if not self.constants.allow(values):
            values[linear], basis = self._within_bounds(design, lengths, target)
        residual = target - (values[linear] * lengths) @ design
        cost = float(residual @ residual)
        return Point(values, cost if cost < np.inf else np.inf, residual, basis)  # a blank cost would rank nowhere

    def screen(self, draws: Array, floor: float = -np.inf) -> Array:
        """Roughly the cost that `project` would give each row of `draws`, with no linear constant below `floor`."""
        linear = self.constants.linear
        values = draws.T[:, :, None].copy()
        values[linear] = 0.0
        offset, design = self._linearise(values, linear)
        design, target = design.swapaxes(0, 1), self.root_weight * (self.y - offset)
        gram = design @ design.swapaxes(1, 2)
        lengths = np.sqrt(np.einsum("kii->ki", gram))[:, :, None] + 1e-300
        gram = np.nan_to_num(gram / lengths / lengths.swapaxes(1, 2), posinf=0.0, neginf=0.0)
        moments = design @ target[..., None] / lengths
        best = (np.linalg.solve(gram + 1e-12 * np.eye(len(linear)), moments) / lengths).swapaxes(1, 2)
        best = np.clip(np.maximum(best, floor), self.constants.low[linear], self.constants.high[linear])
        residual = target - (best @ design)[:, 0]
        return np.nan_to_num(np.einsum("ki,ki->k", residual, residual), nan=np.inf, posinf=np.inf)

    def _linearise(self, values: Array, which: Array) -> tuple[Value, Array]:
        value, slopes = self._differentiate(values, which, mul)
        if not np.isfinite(slopes.sum()) and np.isfinite(value).all():
            return self._differentiate(values, which, absorbing_product)
        return value, slopes

    def _differentiate(
        self, values: Array, which: Array, times: Callable[[Value, Value], Value]
    ) -> tuple[Value, Array]:
        names = self.constants.names
        wanted = [names[i] for i in which]
        value, slopes = differentiate(self._tree, dict(zip(names, values, strict=True)), wanted, times)
        rows = np.empty((len(wanted), *values.shape[1:2], len(self.y)))
        for row, name in zip(rows, wanted, strict=True):
            np.multiply(slopes.get(name, 0.0), self.root_weight, out=row)
        return value, rows

    def _within_bounds(self, design: Array, lengths: Array, target: Array) -> tuple[Array, Array]:
        low, high = self.constants.low[self.constants.linear], self.constants.high[self.constants.linear]
        if not len(low):
            return low, design
        units = (np.linalg.norm(target) or 1.0) / lengths  # the solver's tolerances are absolute
        found = lsq_linear(design.T, target / (units[0] * lengths[0]), (low / units, high / units), method="bvls")
        values = np.select([found.active_mask < 0, found.active_mask > 0], [low, high], found.x * units)
        return values, _least_squares(design[found.active_mask == 0], target)[1]


def row_lengths(rows: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    if all(1e-140 < length < 1e140 for length in lengths.tolist()):
        return lengths
    return np.array([norm(row, check_finite=False) for row in rows])  # slower, but squares nothing


def _least_squares(design: Array, target: Array) -> tuple[Array, Array]:
    """The shortest best coefficients for rows of length 1 or 0, and an orthonormal basis of those rows."""
    if len(design) <= 1:
        return design @ target, design
    basis, singular, directions = np.linalg.svd(design.T, full_matrices=False)
    rank = np.count_nonzero(singular > SINGULAR)
    basis = basis.T[:rank]
    return (basis @ target / singular[:rank]) @ directions[:rank], basis
