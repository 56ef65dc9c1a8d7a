"""Keeping a band among the values that its target can take."""

import math

import numpy as np

from boostlab.aliases import Array
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY

FEWEST_AT_END = 3  # rows, for that value to count as an end of the range


class Limits:
    """The range of a target. Without a link, one that was never negative is taken to stay so, and a fraction too."""

    def __init__(self, loss: Loss, y: Array, tested: Array, prediction: Array) -> None:
        """`y` is for all rows, and `tested` for those that have a held-out `prediction`."""
        self.is_firm = math.isfinite(loss.low) or np.count_nonzero(y == 0) >= FEWEST_AT_END
        has_link = loss.link is not IDENTITY
        self.is_whole = has_link and not loss.outside(np.zeros(1)).any() and bool((y == y.round()).all())
        is_fraction = y.min() >= 0 and y.max() == 1 and np.count_nonzero(y == 1) >= FEWEST_AT_END
        self.low = 0.0 if y.min() >= 0 else loss.low
        self.high = 1.0 if is_fraction and not math.isfinite(loss.low) else loss.high
        self.share_at_ends = float(np.mean((y == self.low) | (y == self.high)))
        self.mostly_low = _last_majority(prediction, tested == self.low)
        self.mostly_high = -_last_majority(-prediction, tested == self.high)

    def apply(self, lower: Array, upper: Array, prediction: Array) -> tuple[Array, Array]:
        """The band within the range. It holds an end of the range wherever most rows lie on that end."""
        lower = np.where(prediction <= self.mostly_low, self.low, lower)
        upper = np.where(prediction >= self.mostly_high, self.high, upper)
        # A measurement that only happened to be positive may be predicted below zero, and then its band goes too.
        low = self.low if self.is_firm else np.where(prediction < self.low, -np.inf, self.low)
        return np.clip(lower, low, self.high), np.clip(upper, low, self.high)


def _last_majority(prediction: Array, is_at_end: Array) -> float:
    """The prediction up to which most rows are at the end."""
    values, positions = np.unique(prediction, return_inverse=True)
    lead = np.cumsum(np.bincount(positions, is_at_end - 0.5))
    if lead.max() <= 0:
        return -math.inf
    return math.inf if lead.argmax() == len(values) - 1 else float(values[lead.argmax()])
