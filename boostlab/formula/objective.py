"""Fitting under any loss, as a series of weighted least-squares fits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.curve import Curve, Point
from boostlab.formula.descent import descend
from boostlab.formula.minimum import lowest_minimum
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.loss.residual import Squared

_HALVINGS = 12
_HOLDS = 6


@dataclass(frozen=True)
class Objective:
    """A loss over rows. A formula gives a rate on y's own scale, which the exposure multiplies."""

    loss: Loss
    y: Array
    weight: Array  # above zero
    exposure: Array

    @property
    def is_squared(self) -> bool:
        return isinstance(self.loss, Squared)

    @property
    def has_link(self) -> bool:
        return self.loss.link is not IDENTITY

    @cached_property
    def _margin(self) -> float:
        return 1e-9 * min(float(self.y.mean()), float(self.y[self.y > 0].min(initial=np.inf))) or 1e-9

    def take(self, rows: Array) -> Self:
        return replace(self, y=self.y[rows], weight=self.weight[rows], exposure=self.exposure[rows])

    def fixed_at(self, rate: Array) -> Self:
        """With any constant of the loss, such as Huber's threshold, set from these predictions."""
        raw = self.loss.raw(self.expected(rate))
        return replace(self, loss=self.loss.fixed_at(self.y, raw, self.weight / self.weight.mean()))

    def expected(self, rate: Array) -> Array:
        """The predictions, kept just inside the loss's range."""
        prediction = rate * self.exposure
        return (
            np.clip(prediction, self.loss.low + self._margin, self.loss.high - 1e-12) if self.has_link else prediction
        )

    def by_row(self, rate: Array) -> Array:
        return self.weight * self.loss.value(self.y, self.loss.raw(self.expected(rate)))

    def total(self, rate: Array) -> float:
        """Infinite if a prediction is blank or out of range."""
        total = np.inf if self.loss.link.outside(rate).any() else float(self.by_row(rate).sum())
        return np.inf if np.isnan(total) else total

    def root_weight(self, rate: Array | None = None, smoothing: float = 1e-6) -> Array:
        """Roots of the weights at which least squares on the rates has this loss's gradient at `rate`.

        Residuals count as at least `smoothing` times their median size. Without a rate, the weights are a first guess.
        """
        if self.has_link:
            centre = self.exposure * (self.weight @ self.y) / (self.weight @ self.exposure)
            expected = self.expected((self.y + centre) / 2 / self.exposure if rate is None else rate)
            return self.exposure * np.sqrt(self.weight / self.loss.variance(expected))
        if self.is_squared or rate is None:
            return self.exposure * np.sqrt(self.weight)
        expected = self.expected(rate)
        sizes = np.abs(self.y - expected)
        floor = max(smoothing * np.median(sizes), 1e-8 * sizes.mean(), 1e-14 * np.abs(self.y).max()) or 1.0
        residual = np.copysign(np.maximum(sizes, floor), self.y - expected)
        return self.exposure * np.sqrt(
            self.weight * self.loss.pseudo_residual(expected + residual, expected) / residual
        )


def fit_constants(curve: Curve, objective: Objective, start: Array) -> Point:
    """The constants with the lowest loss. `curve` has the objective's rates and its first weights."""
    point = lowest_minimum(curve, start)
    if objective.is_squared or point.cost == np.inf:
        return point
    first = reweight(curve, objective, _within_range(curve, objective, point))
    if not len(curve.constants.nonlinear) or first.cost == np.inf:
        return first
    # The first weights were a guess, and better ones may favour another minimum.
    rate = curve.predict(first.values)
    curve = replace(curve, root_weight=objective.root_weight(rate, smoothing=1.0))
    point = lowest_minimum(curve, first.values)
    second = reweight(curve, objective, _within_range(curve, objective, point))
    fixed = objective.fixed_at(rate)
    return second if fixed.total(curve.predict(second.values)) < (1 - 1e-8) * fixed.total(rate) else first


def reweight(curve: Curve, objective: Objective, point: Point, tolerance: float = 1e-12, rounds: int = 200) -> Point:
    """Reweighted least squares from `point`, with steps halved until the loss falls. The cost is then the loss."""
    rate = curve.predict(point.values)
    for _ in range(rounds):
        fixed = objective.fixed_at(rate)
        point = replace(point, cost=fixed.total(rate))
        if point.cost == np.inf:
            break
        goal = _step(replace(curve, root_weight=fixed.root_weight(rate)), fixed, point.values, tolerance)
        for halvings in range(_HALVINGS):
            values = goal.values + (point.values - goal.values) * (1 - 0.5**halvings)
            rate = curve.predict(values)
            if (cost := fixed.total(rate)) < point.cost:
                break
        else:
            break
        gain, point = point.cost - cost, replace(goal, values=values, cost=cost)
        if gain <= tolerance * cost:
            break
    return point


def _step(curve: Curve, objective: Objective, values: Array, tolerance: float) -> Point:
    """The weighted fit. The row that it takes furthest out of range is held near the edge, so it can slide along."""
    for _ in range(_HOLDS):
        goal = descend(curve, values, tolerance)
        rate = curve.predict(goal.values)
        if not objective.loss.link.outside(rate).any():
            break
        overshoot = np.abs(rate - objective.expected(rate) / objective.exposure)
        outside = overshoot == overshoot.max()
        near_edge = 0.9 * objective.expected(rate) / objective.exposure + 0.1 * curve.predict(values)
        root_weight = np.where(outside, 30, 1) * curve.root_weight
        curve = replace(curve, y=np.where(outside, near_edge, curve.y), root_weight=root_weight)
    return goal


def _within_range(curve: Curve, objective: Objective, point: Point) -> Point:
    """Least squares may predict a negative count. Drawing the rates towards their mean brings it back."""
    centre = np.average(curve.y, weights=curve.root_weight**2)
    for share in (0.75, 0.5, 0.25, 0.0):
        if objective.total(curve.predict(point.values)) < np.inf:
            break
        point = descend(replace(curve, y=centre + share * (curve.y - centre)), point.values)
    return point
