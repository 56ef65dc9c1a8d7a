"""The four losses, as functions of the residual d = y - F."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.optimize import brentq

from boostlab.names import unknown
from boostlab.options import check_number

Array = np.ndarray

LOSSES = {"ls": "squared error", "lad": "absolute error", "huber": "Huber", "quantile": "quantile"}
HUBER_LEVEL = 0.9
# A residual this small beside the others is rounding noise, whose sign would depend on y's units.
NEGLIGIBLE = 1e-11


class Loss:
    """What the stage loop needs of a loss. `weight` is None or positive, with mean 1."""

    degree: ClassVar[int]  # multiplying d by k multiplies the loss by k ** degree

    def fixed_at(self, d: Array, weight: Array | None) -> Loss:
        """This loss with any data-dependent constant set from the residuals at the start of a stage."""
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

    def mean(self, d: Array, weight: Array | None = None) -> float:
        return float(np.average(self.value(d), weights=weight))

    def best_constant(self, y: Array, weight: Array | None) -> float:
        centre = weighted_quantile(y, weight, 0.5)
        d = y - centre
        return centre + self.fixed_at(d, weight).best_coefficient(d, np.ones_like(d), weight, 0.0)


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
        pull, stiffness = float(weighted @ d), float(weighted @ h)
        excess = abs(pull) - penalty * len(d) / 2
        return float(np.copysign(excess, pull)) / stiffness if excess > 0 and stiffness > 0 else 0.0


@dataclass(frozen=True)
class Pinball(Loss):
    """`over` |d| where y is over F and `under` |d| elsewhere. The best coefficient is a weighted quantile of d / h."""

    over: float
    under: float
    degree = 1

    def value(self, d: Array) -> Array:
        return np.maximum(self.over * d, -self.under * d)

    def pseudo_residual(self, d: Array) -> Array:
        return np.where(d > _noise(d), self.over, -self.under)

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        moves = h != 0
        if not moves.any():
            return 0.0
        d, h = d[moves], h[moves]
        mass = np.abs(h) if weight is None else np.abs(h) * weight[moves]
        total_penalty = penalty * len(moves)
        # The objective's slope starts at -descent and jumps at each kink; the penalty is one more kink, at 0.
        descent = float(mass @ np.where(h > 0, self.over, self.under)) + total_penalty
        kinks, jumps = np.append(d / h, 0.0), np.append(mass * (self.over + self.under), 2 * total_penalty)
        low, high = _crossing(kinks, jumps, descent)
        return min(max(0.0, low), high)


class Absolute(Pinball):
    """|d|."""

    def __init__(self) -> None:
        super().__init__(1.0, 1.0)

    def pseudo_residual(self, d: Array) -> Array:
        return np.where(np.abs(d) > _noise(d), np.sign(d), 0.0)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return weighted_quantile(y, weight, 0.5)


@dataclass(frozen=True)
class Huber(Loss):
    """d² / 2 within the threshold and linear beyond. The best coefficient is the root of a monotone derivative."""

    threshold: float = np.inf
    degree = 2

    def fixed_at(self, d: Array, weight: Array | None) -> Huber:
        size = np.abs(d)
        threshold, noise = weighted_quantile(size, weight, HUBER_LEVEL), _noise(d)
        if threshold <= noise < size.max():  # the base is exact on nine rows in ten: a zero threshold would stall
            threshold = float(size[size > noise].min())
        return Huber(threshold)

    def value(self, d: Array) -> Array:
        clipped = self.pseudo_residual(d)
        return clipped * (d - clipped / 2)

    def pseudo_residual(self, d: Array) -> Array:
        return np.clip(d, -self.threshold, self.threshold)

    def best_coefficient(self, d: Array, h: Array, weight: Array | None, penalty: float) -> float:
        weighted = (h if weight is None else weight * h) / len(d)
        pull = float(weighted @ self.pseudo_residual(d))
        if abs(pull) <= penalty:
            return 0.0
        side = float(np.sign(pull))

        def descent(size: float) -> float:
            return side * float(weighted @ self.pseudo_residual(d - side * size * h)) - penalty

        far = (abs(pull) - penalty) / float(weighted @ h)
        while descent(far) > 0:
            far *= 2
        return side * float(brentq(descent, 0.0, far, xtol=1e-15 * far))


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
    mass = np.ones_like(values) if weight is None else weight
    low, high = _crossing(values, mass, level * float(mass.sum()))
    return (low + high) / 2


def _crossing(values: Array, mass: Array, goal: float) -> tuple[float, float]:
    """The first and last value at which the cumulative mass stands at `goal`; they differ on a flat stretch."""
    order = np.argsort(values)
    reached = np.cumsum(mass[order])
    slack = 1e-12 * reached[-1]
    low, high = np.minimum(np.searchsorted(reached, [goal - slack, goal + slack]), len(values) - 1)
    return float(values[order[low]]), float(values[order[high]])


def _noise(d: Array) -> float:
    return NEGLIGIBLE * float(np.abs(d).mean())
