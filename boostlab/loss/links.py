"""Links: from y's scale to the raw scale on which stages add up, and back."""

import math

from boostlab.aliases import Array


class Link:
    """The identity."""

    low, high = -math.inf, math.inf  # the range of predictions
    max_step = math.inf  # the most by which one stage may move a row's raw prediction

    def forward(self, prediction: Array) -> Array:
        return prediction

    def inverse(self, raw: Array) -> Array:
        return raw


IDENTITY = Link()
