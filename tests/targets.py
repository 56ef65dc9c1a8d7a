"""Targets that suit each loss."""

import numpy as np
from scipy.special import expit

from boostlab.loss.losses import LOSSES
from boostlab.loss.residual import ResidualLoss

RESIDUAL_LOSSES = [name for name, loss in LOSSES.items() if issubclass(loss, ResidualLoss)]
LINK_LOSSES = [name for name in LOSSES if name not in RESIDUAL_LOSSES]


def draw(name, raw, rng):
    """A target in the loss's range, whose centre on the link's scale is `raw`."""
    if name == "poisson":
        return rng.poisson(np.exp(raw)).astype(float)
    if name == "gamma":
        return rng.gamma(2, np.exp(raw) / 2)
    if name == "tweedie":
        return rng.gamma(rng.poisson(np.exp(raw / 2)), np.exp(raw / 2))
    if name == "log_loss":
        return rng.binomial(1, expit(raw)).astype(float)
    return raw + rng.standard_t(2, len(raw))
