"""What a loss is. A new one needs a name, a label, `value` and `pseudo_residual`; the rest has general defaults."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from boostlab.aliases import Array
from boostlab.loss.links import IDENTITY, Link
from boostlab.loss.roots import falling_root
from boostlab.loss.sums import dot, mean
from boostlab.protocols import Leaves

Raw: TypeAlias = Array | float  # predictions on the link's scale: one for each row, or one for all
MARGIN = 0.01  # a prediction at an end of its range moves this share of the way to the mean of y
AT_END = 1e-9  # as does one within this share of that way


class Derivatives(NamedTuple):
    """What a stage needs of a loss at its raw predictions."""

    gradient: Array  # the pseudo-residuals
    curvature: float  # its mean
    shared: Array  # whatever the loss worked out for each row that its `leaf_values` can use again
    spread: float = 0.0  # the residuals' mean size, from a loss whose gradient does not tell it


class Loss(ABC):
    """A convex function of y and the raw prediction. `weight` is None or positive, with mean 1."""

    name: ClassVar[str]  # as `loss=` spells it
    label: ClassVar[str]  # as a sentence names its value
    link: ClassVar[Link] = IDENTITY
    parameters: ClassVar[tuple[str, ...]] = ()  # the estimator's settings that its constructor takes
    degree: ClassVar[int] = 0  # its value is in y's unit to this power; 0 if no unit applies
    gradient_factor: ClassVar[float] = 1.0  # the negative gradient over the pseudo-residual
    leaves_are_means: ClassVar[bool] = False  # whether a tree's own leaves, the mean pseudo-residuals, are the best

    centre = 0.5  # the mean of y

    @abstractmethod
    def value(self, y: Array, raw: Raw) -> Array:
        """The loss of each row."""

    @abstractmethod
    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        """The negative gradient with respect to `raw`, over `gradient_factor`."""

    def curvature(self, y: Array, raw: Raw) -> Array:
        """How fast the pseudo-residual is expected to fall as `raw` rises."""
        return np.ones(len(y))

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        """The last two together, for a loss that can save work that way."""
        curvature = self.curvature(y, raw)
        return Derivatives(self.pseudo_residual(y, raw), mean(curvature, weight), curvature)

    def deviance_residual(self, y: Array, raw: Raw) -> Array:
        """A residual whose spread does not depend on the prediction, if the loss suits the data."""
        return y - raw

    def variance(self, prediction: Array) -> Array:
        """The variance of y that this loss assumes, up to a factor."""
        return np.ones(len(prediction))

    def outside(self, y: Array) -> Array:
        """Which targets this loss cannot fit. `domain` says in words what it can."""
        return self.link.outside(y)

    @property
    def domain(self) -> str:
        return self.link.domain

    def mean(self, y: Array, raw: Raw, weight: Array | None = None) -> float:
        return mean(self.value(y, raw), weight)

    @property
    def low(self) -> float:
        return self.link.low

    @property
    def high(self) -> float:
        return self.link.high

    def raw(self, prediction: Array) -> Array:
        """Predictions on the link's scale, where the ends of their range would be infinite, so they are pulled in."""
        for end in filter(math.isfinite, (self.low, self.high)):
            inwards = self.centre - end
            at_end = (prediction - end) / inwards < AT_END
            if at_end.any():
                prediction = np.where(at_end, end + MARGIN * inwards, prediction)
        return self.link.forward(prediction)

    def near(self, y: Array, weight: Array | None = None) -> Self:
        """This loss with any constant that depends on the size of the targets set from `y`."""
        loss = copy.copy(self)
        loss.centre = min(max(float(np.mean(y)), self.low + 1e-100), self.high - 1e-9)  # y may lie wholly at one end
        return loss

    def fixed_at(self, y: Array, raw: Raw, weight: Array | None) -> Self:
        """This loss with any constant that depends on the residuals set, as at the start of a stage."""
        return self

    def step_unit(self, derivatives: Derivatives, size: float) -> float:
        """A natural step in `raw`, where the pseudo-residuals have the root mean square `size`."""
        return size / derivatives.curvature

    def slope_unit(self, derivatives: Derivatives, step_unit: float) -> float:
        """The size of the pseudo-residuals that such a step answers. The line search's penalty is measured in it."""
        return step_unit * derivatives.curvature

    def longest_step(self, unexpected: float, derivatives: Derivatives) -> float:
        """How far to move rows whose pseudo-residuals add up to `unexpected`, if their best step is too long."""
        return self.link.max_step

    def along(
        self, y: Array, raw: Raw, h: Array, weight: Array | None, unit: float, slope: float
    ) -> Callable[[float], float]:
        """The mean loss at ``raw + c * unit * h`` as a function of c, over ``unit * slope``."""
        return lambda c: self.mean(y, raw + c * unit * h, weight) / (unit * slope)

    def best_coefficient(self, y: Array, raw: Raw, h: Array, weight: Array | None, penalty: float) -> float:
        """The c that minimises ``mean(loss(y, raw + c h)) + penalty |c|``, within the link's longest step."""
        weighted = h if weight is None else weight * h
        first = dot(weighted, self.pseudo_residual(y, raw))
        side, cost = np.sign(first), penalty * len(y) / self.gradient_factor
        if abs(first) <= cost:
            return 0.0

        def descent(size: float) -> float:
            return side * dot(weighted, self.pseudo_residual(y, raw + side * size * h)) - cost

        longest = self.link.max_step / float(np.abs(h).max())
        curvature = dot(weighted, h * self.curvature(y, raw))
        newton = (abs(first) - cost) / curvature if curvature else longest
        return float(side * falling_root(descent, abs(first) - cost, min(newton, longest), longest))

    def best_constant(self, y: Array, weight: Array | None) -> float:
        """The one prediction for all rows that has the lowest loss, on y's own scale."""
        centre = self.near(y).raw(np.array([mean(y, weight)]))
        shift = self.best_coefficient(y, centre[0], np.ones(len(y)), weight, 0.0)
        return float(self.link.inverse(centre + shift)[0])

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        """For each node of a tree grown on the pseudo-residuals, the best step for its rows."""
        values, raw = np.zeros_like(leaves.leaf_means()), np.broadcast_to(raw, y.shape)
        for node, rows in leaves.leaf_rows():
            share = None if weight is None else weight[rows]
            values[node] = self.best_coefficient(y[rows], raw[rows], np.ones(len(rows)), share, 0.0)
        return values
