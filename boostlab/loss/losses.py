"""The four losses, as functions of the residual d = y - F."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from boostlab.aliases import Array
from boostlab.loss.sums import clip, clipped_root, crossing, dot, kinks, mean, mean_size
from boostlab.names import unknown
from boostlab.options import check_number

LOSSES = {"ls": "squared error", "lad": "absolute error", "huber": "Huber", "quantile": "quantile"}
HUBER_LEVEL = 0.9
# A residual this small beside the others is rounding noise, whose sign would depend on y's units.
NEGLIGIBLE = 1e-9


class Loss:
    """What the stage loop needs of a loss. `weight` is None or positive, with mean 1."""

    degree: ClassVar[int]  # multiplying d by k multiplies the loss by k ** degree
    typical = math.inf  # the size of a typical target

    def near(self, y: Array) -> Loss:
        """This loss for targets like `y`, whose size tells rounding noise from residuals that an outlier dwarfs."""
        sizes = np.abs(y[:: len(y) // 1024 + 1])
        loss = copy.copy(self)
        vars(loss)["typical"] = _take_quantile(sizes[sizes > 0].astype(float), None, 0.5) if sizes.any() else math.inf
        return loss

    def _noise(self, d: Array) -> float:
        return NEGLIGIBLE * min(mean_size(d), self.typical / 100)

    def fixed_at(self, d: Array, weight: Array | None) -> Loss:
        """This loss with any data-dependent constant set from the residuals at the start of a stage."""
        return self

    def in_units(self, unit: float) -> Loss:
        """This loss for residuals that are divided by `unit`."""
        return self

    def value(self, d: Array) -> Array:
        """The loss of each row."""
        raise NotImplementedError

    def pseudo_residual(self, d: Array) -> Array:
        """The negative gradient with respect to F (half of it, for squared error)."""
        raise NotImplementedError

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        """The c that minimises mean(loss(d - c h)) + penalty |c|."""
        raise NotImplementedError

    def leaf_search(self) -> dict[str, float]:
        """What a tree needs to know to give each leaf its best constant. Nothing, if that is the mean."""
        return {}

    def mean(self, d: Array, weight: Array | None = None) -> float:
        return mean(self.value(d), weight)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        centre = weighted_quantile(y, weight, 0.5)
        d = y - centre
        return centre + self.near(y).fixed_at(d, weight).best_coefficient(d, np.ones_like(d), weight, 0.0)


class Squared(Loss):
    """d². The best coefficient is least squares, soft-thresholded."""

    degree = 2

    def value(self, d: Array) -> Array:
        return d * d

    def pseudo_residual(self, d: Array) -> Array:
        return d

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return float(np.average(y, weights=weight))

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        weighted = h if weight is None else weight * h
        pull, stiffness = dot(weighted, d), dot(weighted, h)
        excess = abs(pull) - penalty * len(d) / 2
        return math.copysign(excess, pull) / stiffness if excess > 0 and stiffness > 0 else 0.0


@dataclass(frozen=True)
class Pinball(Loss):
    """`over` |d| where y is over F and `under` |d| elsewhere. The best coefficient is a weighted quantile of d / h."""

    over: float
    under: float
    degree = 1

    @property
    def level(self) -> float:
        """The quantile that this loss estimates."""
        return self.over / (self.over + self.under)

    def value(self, d: Array) -> Array:
        return np.maximum(self.over * d, -self.under * d)

    def pseudo_residual(self, d: Array) -> Array:
        gradient = np.subtract(d > self._noise(d), 1 - self.level)  # np.where would branch on every row
        return gradient if self.over + self.under == 1 else gradient * (self.over + self.under)

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        # The objective's slope, in units of over + under, starts at -descent and jumps at each kink. The penalty is
        # one more kink, at 0.
        jump = penalty * len(d) / (self.over + self.under)
        ratios, masses, total, signed = kinks(d, h, weight, 2 * jump)
        descent = total / 2 + (self.level - 0.5) * signed + jump
        low, high = crossing(ratios, masses, descent, total + 2 * jump) if total else (0.0, 0.0)
        return min(max(0.0, low), high)

    def leaf_search(self) -> dict[str, float]:
        return {"level": self.level}


class Absolute(Pinball):
    """|d|."""

    def __init__(self) -> None:
        super().__init__(1.0, 1.0)

    def pseudo_residual(self, d: Array) -> Array:
        noise = self._noise(d)
        return np.subtract(d > noise, d < -noise, dtype=np.int8).astype(float)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return weighted_quantile(y, weight, 0.5)


@dataclass(frozen=True)
class Huber(Loss):
    """d² / 2 within the threshold and linear beyond. The best coefficient is the root of a monotone derivative."""

    threshold: float = np.inf
    degree = 2

    def fixed_at(self, d: Array, weight: Array | None) -> Huber:
        threshold = _take_quantile(np.abs(d), weight, HUBER_LEVEL)
        if threshold <= NEGLIGIBLE * self.typical and threshold <= (noise := self._noise(d)):
            # The base is exact on nine rows in ten, and a zero threshold would stall.
            size = np.abs(d)
            threshold = float(size[size > noise].min()) if size.max() > noise else threshold
        return Huber(threshold)

    def in_units(self, unit: float) -> Huber:
        return Huber(self.threshold / unit)

    def value(self, d: Array) -> Array:
        clipped = self.pseudo_residual(d)
        return clipped * (d - clipped / 2)

    def pseudo_residual(self, d: Array) -> Array:
        return clip(d, self.threshold)

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        return clipped_root(d, h, weight, self.threshold, penalty * len(d))

    def leaf_search(self) -> dict[str, float]:
        return {"limit": self.threshold}


def make_loss(name: str, quantile: float = 0.9) -> Loss:
    """The loss called `name`.

    >>> make_loss("quantile", 0.75).value(np.array([-2.0, 2.0]))
    array([0.5, 1.5])
    """
    if not isinstance(name, str) or name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    check_number("quantile", quantile, above=0, below=1)
    return {"ls": Squared(), "lad": Absolute(), "huber": Huber(), "quantile": Pinball(quantile, 1 - quantile)}[name]


def weighted_quantile(values: Array, weight: Array | None, level: float) -> float:
    """A quantile for which a weight of 2 equals a repeated row."""
    return _take_quantile(np.array(values, dtype=float), weight, level)


def _take_quantile(values: Array, weight: Array | None, level: float) -> float:
    """The same, but it overwrites `values`."""
    total = float(len(values) if weight is None else weight.sum())
    low, high = crossing(values, None if weight is None else weight.astype(float), level * total, total)
    return (low + high) / 2
