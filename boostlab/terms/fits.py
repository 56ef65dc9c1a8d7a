"""Quick fits of a law's constants from good starts, and the score by which laws are ranked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.curve import Constants, Curve
from boostlab.formula.descent import descend
from boostlab.formula.expression import parse
from boostlab.formula.minimum import place_steps
from boostlab.formula.objective import Objective, reweight
from boostlab.formula.operations import Value
from boostlab.terms.law import Law
from boostlab.terms.shapes import widened

_TOLERANCE = 1e-4
_STEPS = 25
_ROUNDS = 3  # of reweighting
_NEAR = 0.06  # no pole may lie within this share of a column's range, beyond either end
_FEWEST_ROWS = 3  # for each new constant


@dataclass(frozen=True)
class Rows:
    """What laws are fitted to."""

    columns: Mapping[str, Value]
    objective: Objective

    def __len__(self) -> int:
        return len(self.objective.y)

    def take(self, rows: Array) -> Self:
        columns = {name: np.take(value, rows) if np.ndim(value) else value for name, value in self.columns.items()}
        return replace(self, columns=columns, objective=self.objective.take(rows))

    def curve(self, law: Law, rate: Array | None = None) -> Curve:
        """The least-squares problem that stands for the loss near the predictions `rate`."""
        expression, objective = parse(law.text), self.objective
        constants = _constants(law.text, tuple(law.constants), tuple(law.base.bounds.items()))
        columns = {name: self.columns[name] for name in expression.names if name not in constants.names}
        root_weight = objective.root_weight(rate, smoothing=1.0)
        return Curve(expression.root, constants, columns, objective.y / objective.exposure, root_weight)

    def predict(self, law: Law) -> Array:
        values = parse(law.text).evaluate({**self.columns, **dict(zip(law.constants, law.values, strict=True))})
        return np.broadcast_to(values, len(self))

    def deviance(self, rate: Array) -> Array:
        """Each row's loss, less that of a perfect prediction."""
        objective = self.objective
        if not objective.has_link:
            return objective.by_row(rate)
        raw = objective.loss.raw(objective.expected(rate))
        return objective.weight * objective.loss.deviance_residual(objective.y, raw) ** 2

    def dispersion(self, rate: Array) -> float:
        """About how much deviance one needless constant would remove."""
        objective = self.objective
        if not objective.has_link:
            return float(self.deviance(rate).mean())
        expected = objective.expected(rate)
        variance = objective.loss.variance(expected)
        floor = 0.01 * variance.mean() * (objective.y == 0).any()  # one event where none was expected would swamp it
        return float(np.mean(objective.weight * (objective.y - expected) ** 2 / np.maximum(variance, floor)))


@lru_cache(maxsize=64)
def _constants(text: str, names: tuple[str, ...], bounds: tuple[tuple[str, tuple[float, float]], ...]) -> Constants:
    """Finding the linear ones takes about as long as a fit, and every fold asks again."""
    return Constants.of(parse(text).root, names, dict(bounds))


@dataclass(frozen=True, eq=False)
class Fit:
    law: Law
    rate: Array
    scatter: float  # the length of the residuals, as rates
    deviance: float
    cost: float  # the description length of its terms
    score: float  # lower is better: the misfit on the scale of χ², plus the cost


class Fitter:
    """Fits laws to one set of rows, and scores them against one base."""

    def __init__(self, rows: Rows, base: Law) -> None:
        self.rows = rows
        rate = rows.predict(base)
        exact = replace(rows, objective=replace(rows.objective, y=rows.objective.expected(rate)))
        deviance = rows.deviance(rate).sum()
        # Below this, what is left is rounding, or the tolerance of the fits.
        self.floor = max(1e-13 * deviance, exact.deviance(rate * (1 - self._precision)).sum(), 1e-300)
        self.n_effective = min(len(rows), (deviance + self.floor) / (rows.dispersion(rate) + 1e-300))
        self.constant_cost = max(np.log(len(rows)), 4.0)
        self.base = self._scored(base, rate)

    @property
    def _precision(self) -> float:
        return 1e-9 if self.rows.objective.is_squared else 1e-6

    def cost(self, law: Law) -> float:
        return law.cost + self.constant_cost * (len(law.values) - len(law.base_values))

    def misfit(self, deviance: float) -> float:
        return float(self.n_effective * np.log(deviance + self.floor))

    def fit(self, law: Law, near: Array) -> Fit | None:
        """The law with all its constants refitted, unless that fails or is unsafe. `near` is close to its rates."""
        if _FEWEST_ROWS * (len(law.values) - len(law.base_values)) + len(law.base_values) > len(self.rows):
            return None
        curve = self.rows.curve(law, near)
        values = refit(curve, self.rows.objective, np.array(law.values), move_steps=True)
        law, rate = law.at(values), curve.predict(values)
        if self.rows.objective.total(rate) == np.inf or not is_safe(law, self.rows):
            return None
        return self._scored(law, rate)

    def _scored(self, law: Law, rate: Array) -> Fit:
        deviance, cost = float(self.rows.deviance(rate).sum()), self.cost(law)
        scatter = float(np.linalg.norm(self.rows.objective.y / self.rows.objective.exposure - rate))
        return Fit(law, rate, scatter, deviance, cost, self.misfit(deviance) + cost)


def refit(curve: Curve, objective: Objective, start: Array, move_steps: bool = False) -> Array:
    """The constants at the minimum near `start`, roughly."""
    if not len(start):
        return start
    point = descend(curve, start, _TOLERANCE, _STEPS)
    if move_steps and len(curve.constants.in_steps) and point.cost < np.inf:
        moved = descend(curve, place_steps(curve, point.values), _TOLERANCE, _STEPS)
        point = min(moved, point, key=lambda each: each.cost)
    if objective.is_squared:
        return point.values
    if objective.total(curve.predict(point.values)) == np.inf:  # least squares has left the loss's range
        point = replace(point, values=start)
    return reweight(curve, objective, point, _TOLERANCE, _ROUNDS).values


def is_safe(law: Law, rows: Rows) -> bool:
    """Whether no term has a pole in or near the rows, or has run off to a limit of its shape."""
    known = {**rows.columns, **dict(zip(law.base.constants, law.base_values, strict=True))}
    for piece in law.pieces:
        if piece.shape.guard != "1":
            argument = parse(piece.argument.text)
            stretched = {
                name: widened(np.asarray(known[name]), _NEAR) for name in argument.names if np.ndim(known[name])
            }
            u, nearby = (np.asarray(argument.evaluate(known | each)) for each in ({}, stretched))
            if not piece.shape.is_safe(u, dict(zip(piece.shape.constants, piece.values, strict=True)), nearby):
                return False
    return True
