"""Links: from y's scale to the raw scale on which stages add up, and back."""

import math

import numpy as np
from scipy.special import logit

from boostlab.aliases import Array
from boostlab.loss.sums import clip

LARGEST = 700.0  # its exponential is still a float


class Link:
    """The identity."""

    name, domain = "identity", "any number"
    low, high = -math.inf, math.inf  # the range of predictions
    max_step = math.inf  # the most by which one stage may move a row's raw prediction

    def outside(self, values: Array) -> Array:
        return (values < self.low) | (values > self.high)

    def forward(self, prediction: Array) -> Array:
        return prediction

    def inverse(self, raw: Array) -> Array:
        return raw


class Log(Link):
    name, domain = "log", "0 or more"
    low = 0.0
    max_step = 3.0  # a factor of 20. The best step for rows with no events would be endless

    def forward(self, prediction: Array) -> Array:
        return np.log(prediction)

    def inverse(self, raw: Array) -> Array:
        bounded = np.asarray(clip(np.asarray(raw), LARGEST))
        return np.exp(bounded, out=bounded)


class Logit(Link):
    name, domain = "logit", "from 0 to 1"
    low, high = 0.0, 1.0
    max_step = 3.0

    def forward(self, prediction: Array) -> Array:
        return logit(prediction)

    def inverse(self, raw: Array) -> Array:
        """Three times as fast as scipy's expit, as numpy's exp uses vectors."""
        odds = LOG.inverse(raw)
        return np.divide(odds, 1 + odds, out=odds)


IDENTITY, LOG, LOGIT = Link(), Log(), Logit()
