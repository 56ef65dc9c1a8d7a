"""The losses that depend only on the residual d = y - raw."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from boostlab.aliases import Array
from boostlab.loss.base import Derivatives, Loss, Raw
from boostlab.loss.sums import clip, clipped_root, crossing, dot, kinks, mean_size
from boostlab.protocols import Leaves

HUBER_LEVEL = 0.9
# A residual this small beside the others is rounding noise, whose sign would depend on y's units.
NEGLIGIBLE = 1e-9


def residual(y: Array, raw: Raw) -> Array:
    """A caller that holds residuals passes them as y, with a raw prediction of 0.0, and pays for no subtraction."""
    return y if isinstance(raw, float) and not raw else y - raw


class ResidualLoss(Loss):
    """Adding one number to y and to the prediction changes nothing, so a fit can keep just the residuals."""

    typical = math.inf  # the size of a typical target

    def near(self, y: Array, weight: Array | None = None) -> Self:
        """The size of y tells rounding noise from residuals that an outlier dwarfs."""
        sizes = np.abs(y[:: len(y) // 1024 + 1])
        loss = copy.copy(self)
        loss.typical = weighted_quantile(sizes[sizes > 0], None, 0.5) if sizes.any() else math.inf
        return loss

    def _noise(self, spread: float) -> float:
        """Where the residuals' mean size is `spread`."""
        return NEGLIGIBLE * min(spread, self.typical / 100)

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        d = residual(y, raw)
        return Derivatives(self.pseudo_residual(d, 0.0), 1.0, d)

    def slope_unit(self, derivatives: Derivatives, step_unit: float) -> float:
        return step_unit ** (self.degree - 1)

    def along(
        self, y: Array, raw: Raw, h: Array, weight: Array | None, unit: float, slope: float
    ) -> Callable[[float], float]:
        loss, d = self._in_units(unit), residual(y, raw) / unit  # squares of tiny or huge residuals are not floats
        return lambda c: loss.mean(d, c * h, weight)

    def _in_units(self, unit: float) -> "ResidualLoss":
        return self

    def best_constant(self, y: Array, weight: Array | None) -> float:
        centre = weighted_quantile(y, weight, 0.5)
        loss = self.near(y).fixed_at(y, centre, weight)
        return centre + loss.best_coefficient(y, centre, np.ones(len(y)), weight, 0.0)


class Squared(ResidualLoss):
    """d². The best coefficient is least squares, soft-thresholded."""

    name, label = "ls", "squared error"
    degree, gradient_factor, leaves_are_means = 2, 2.0, True

    def value(self, y: Array, raw: Raw) -> Array:
        return np.square(residual(y, raw))

    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        return residual(y, raw)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return float(np.average(y, weights=weight))

    def best_coefficient(self, y: Array, raw: Raw, h: Array, weight: Array | None, penalty: float) -> float:
        weighted = h if weight is None else weight * h
        slope, curvature = dot(weighted, residual(y, raw)), dot(weighted, h)
        excess = abs(slope) - penalty * len(y) / 2
        return math.copysign(excess, slope) / curvature if excess > 0 and curvature > 0 else 0.0

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        return leaves.leaf_means()


@dataclass
class Pinball(ResidualLoss):
    """q |d| where y is over the prediction, else (1 - q) |d|. The best coefficient is a weighted quantile of d / h."""

    quantile: float
    name, label = "quantile", "pinball loss"
    parameters: ClassVar[tuple[str, ...]] = ("quantile",)
    degree = 1
    height = 1.0  # the jump in the slope at d = 0

    def value(self, y: Array, raw: Raw) -> Array:
        d = residual(y, raw)
        return np.maximum(self.height * self.quantile * d, self.height * (self.quantile - 1) * d)

    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        return self.derivatives(y, raw, None).gradient

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        d = residual(y, raw)
        spread = mean_size(d, weight)
        return Derivatives(self._slopes(d, self._noise(spread)), 1.0, d, spread)

    def _slopes(self, d: Array, noise: float) -> Array:
        slopes = (d > noise).astype(float)  # np.where would branch on every row
        slopes -= 1 - self.quantile
        return slopes

    def step_unit(self, derivatives: Derivatives, size: float) -> float:
        return derivatives.spread or 1.0  # signs say nothing of the size

    def best_coefficient(self, y: Array, raw: Raw, h: Array, weight: Array | None, penalty: float) -> float:
        # The objective's slope, in units of `height`, starts at -descent and jumps at each kink. The penalty is one
        # more kink, at 0.
        jump = penalty * len(y) / self.height
        ratios, masses, total, signed = kinks(residual(y, raw), h, weight, 2 * jump)
        descent = total / 2 + (self.quantile - 0.5) * signed + jump
        low, high = crossing(ratios, masses, descent, total + 2 * jump) if total else (0.0, 0.0)
        return min(max(0.0, low), high)

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        return leaves.leaf_quantiles(derivatives.shared, self.quantile)


class Absolute(Pinball):
    """|d|."""

    name, label = "lad", "absolute error"
    parameters = ()
    height = 2.0

    def __init__(self) -> None:
        super().__init__(0.5)

    def _slopes(self, d: Array, noise: float) -> Array:
        return np.subtract(d > noise, d < -noise, dtype=np.int8).astype(float)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return weighted_quantile(y, weight, 0.5)


@dataclass
class Huber(ResidualLoss):
    """d² / 2 within the threshold and linear beyond. The best coefficient is the root of a monotone derivative."""

    threshold: float = math.inf
    name, label = "huber", "Huber loss"
    degree = 2

    def fixed_at(self, y: Array, raw: Raw, weight: Array | None) -> Self:
        d = residual(y, raw)
        threshold = _take_quantile(np.abs(d), weight, HUBER_LEVEL)
        if threshold <= NEGLIGIBLE * self.typical and threshold <= (noise := self._noise(mean_size(d))):
            # The base is exact on nine rows in ten, and a zero threshold would stall.
            size = np.abs(d)
            threshold = float(size[size > noise].min()) if size.max() > noise else threshold
        return type(self)(threshold)

    def _in_units(self, unit: float) -> "Huber":
        return Huber(self.threshold / unit)

    def value(self, y: Array, raw: Raw) -> Array:
        d = residual(y, raw)
        clipped = clip(d, self.threshold)
        return clipped * (d - clipped / 2)

    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        return clip(residual(y, raw), self.threshold)

    def best_coefficient(self, y: Array, raw: Raw, h: Array, weight: Array | None, penalty: float) -> float:
        return clipped_root(residual(y, raw), h, weight, self.threshold, penalty * len(y))

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        return leaves.leaf_clipped_means(derivatives.shared, self.threshold)


def weighted_quantile(values: Array, weight: Array | None, level: float) -> float:
    """A quantile for which a weight of 2 equals a repeated row."""
    return _take_quantile(np.array(values, dtype=float), weight, level)


def _take_quantile(values: Array, weight: Array | None, level: float) -> float:
    """The same, but it overwrites `values`."""
    total = float(len(values) if weight is None else weight.sum())
    low, high = crossing(values, None if weight is None else weight.astype(float), level * total, total)
    return (low + high) / 2
