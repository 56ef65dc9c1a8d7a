"""The losses with a link: for counts, amounts and probabilities."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import entr, expit, xlogy

from boostlab.aliases import Array
from boostlab.loss.base import Derivatives, Loss, Raw
from boostlab.loss.links import LARGEST, LOG, LOGIT
from boostlab.loss.sums import clip, dot, mean
from boostlab.protocols import Leaves

LIGHTEST = 0.2  # the least share of the mean weight that counts as a whole observation


def _per_row(raw: Raw, like: Array) -> Array:
    return raw if isinstance(raw, np.ndarray) and raw.shape == like.shape else np.broadcast_to(raw, like.shape)


def _exp(raw: Raw, like: Array) -> Array:
    return LOG.inverse(_per_row(raw, like))


class EventLoss(Loss):
    """A loss under which the best step for rows with no events is endless, so it imagines one event among them."""

    one_row = 1.0  # the weight of that event
    event_rate = 1.0  # the share of the rows that are above zero

    def near(self, y: Array, weight: Array | None = None) -> Self:
        """The lightest row counts as one, so the weights' unit does not matter and whole weights equal repeats."""
        loss = super().near(y, weight)
        loss.one_row = 1.0 if weight is None else max(float(weight.min()), LIGHTEST)
        loss.event_rate = mean(y > 0, weight) or 1.0
        return loss

    def event_size(self, derivatives: Derivatives) -> float:
        """What one event adds to a sum of pseudo-residuals."""
        return self.one_row

    def longest_step(self, unexpected: float, derivatives: Derivatives) -> float:
        return min(math.log1p(abs(unexpected) / self.event_size(derivatives)), self.link.max_step)


@dataclass
class Tweedie(EventLoss):
    """The deviance of a y whose variance grows as the prediction mu to this power: amounts that are often zero."""

    power: float
    name, label = "tweedie", "Tweedie deviance"
    parameters: ClassVar[tuple[str, ...]] = ("power",)
    link, gradient_factor = LOG, 2.0

    def value(self, y: Array, raw: Raw) -> Array:
        p = self.power
        saturated = y ** (2 - p) / ((1 - p) * (2 - p))
        half = saturated - y * _exp((1 - p) * raw, y) / (1 - p) + self.curvature(y, raw) / (2 - p)
        return 2 * np.maximum(half, 0)

    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        return self.derivatives(y, raw, None).gradient

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        """It works in place, since fresh arrays of many rows cost more than the arithmetic."""
        expected = clip(_per_row(raw, y), LARGEST)
        gradient = expected * (1 - self.power)
        expected += gradient
        np.exp(expected, out=expected)
        np.exp(gradient, out=gradient)
        gradient *= y
        gradient -= expected
        return Derivatives(gradient, mean(expected, weight), expected)

    def curvature(self, y: Array, raw: Raw) -> Array:
        return _exp((2 - self.power) * raw, y)

    def variance(self, prediction: Array) -> Array:
        return prediction**self.power

    def deviance_residual(self, y: Array, raw: Raw) -> Array:
        return np.sign(y - _exp(raw, y)) * np.sqrt(self.value(y, raw))

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return mean(y, weight)

    def best_rate(self, y: Array, exposure: Array, weight: Array | None) -> float:
        """The one rate for all rows that has the lowest loss."""
        share = exposure ** (2 - self.power)
        return mean(y / exposure, share if weight is None else share * weight)

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        """The logarithm of observed over expected, each row counted by mu^(1 - power)."""
        return leaves.leaf_log_shifts(derivatives.shared, self.event_size(derivatives), LOG.max_step)

    def event_size(self, derivatives: Derivatives) -> float:
        """Amounts have a unit, so this is as much of the expected total as falls to one row above zero."""
        return self.one_row * derivatives.curvature / self.event_rate


class Poisson(Tweedie):
    """For counts."""

    name, label = "poisson", "Poisson deviance"
    parameters = ()

    def __init__(self) -> None:
        super().__init__(1.0)

    def value(self, y: Array, raw: Raw) -> Array:
        return 2 * np.maximum(xlogy(y, y) - y * raw - y + _exp(raw, y), 0)

    def curvature(self, y: Array, raw: Raw) -> Array:
        return _exp(raw, y)

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        expected = self.curvature(y, raw)
        return Derivatives(y - expected, mean(expected, weight), expected)


class Gamma(Tweedie):
    """For amounts above zero, whose errors are in proportion to their size."""

    name, label = "gamma", "gamma deviance"
    parameters = ()
    domain = "above 0"

    def __init__(self) -> None:
        super().__init__(2.0)

    def value(self, y: Array, raw: Raw) -> Array:
        log_ratio = np.log(y) - raw
        return 2 * (np.expm1(log_ratio) - log_ratio)

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        return Derivatives(y / _exp(raw, y) - 1, 1.0, self.curvature(y, raw))

    def curvature(self, y: Array, raw: Raw) -> Array:
        return np.ones(y.shape)

    def outside(self, y: Array) -> Array:
        return y <= 0


class LogLoss(EventLoss):
    """For yes or no, and for fractions between them."""

    name, label = "log_loss", "log loss"
    link = LOGIT

    def value(self, y: Array, raw: Raw) -> Array:
        return np.logaddexp(0, raw) - y * raw

    def pseudo_residual(self, y: Array, raw: Raw) -> Array:
        return y - LOGIT.inverse(_per_row(raw, y))

    def derivatives(self, y: Array, raw: Raw, weight: Array | None) -> Derivatives:
        p = LOGIT.inverse(_per_row(raw, y))
        curvature = mean(p, weight) - dot(p, p if weight is None else weight * p) / len(p)
        if curvature < 1e-6:  # the difference may be mostly rounding
            curvature = mean(self.curvature(y, raw), weight)
        return Derivatives(y - p, curvature, p)

    def leaf_values(self, leaves: Leaves, y: Array, raw: Raw, weight: Array | None, derivatives: Derivatives) -> Array:
        """The shift at which a leaf expects as many events as it has."""
        return leaves.leaf_logit_shifts(derivatives.shared, self.event_size(derivatives), LOGIT.max_step)

    def curvature(self, y: Array, raw: Raw) -> Array:
        smaller = expit(-np.abs(raw))  # 1 - p would round to 0 first
        return np.broadcast_to(smaller * (1 - smaller), y.shape)

    def best_constant(self, y: Array, weight: Array | None) -> float:
        return min(mean(y, weight), 1.0)

    def variance(self, prediction: Array) -> Array:
        return prediction * (1 - prediction)

    def deviance_residual(self, y: Array, raw: Raw) -> Array:
        excess = self.value(y, raw) - entr(y) - entr(1 - y)
        return np.sign(y - expit(raw)) * np.sqrt(2 * np.maximum(excess, 0))
