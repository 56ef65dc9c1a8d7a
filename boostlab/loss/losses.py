"""The losses by name. Adding one to `LOSSES` offers it in the estimators, `compare` and the panel."""

import numpy as np

from boostlab.aliases import Array
from boostlab.loss.base import Loss
from boostlab.loss.deviance import Gamma, LogLoss, Poisson, Tweedie
from boostlab.loss.residual import Absolute, Huber, Pinball, Squared
from boostlab.names import unknown
from boostlab.options import check_number

LOSSES: dict[str, type[Loss]] = {
    loss.name: loss for loss in (Squared, Absolute, Huber, Pinball, Poisson, Gamma, Tweedie, LogLoss)
}
AUTO = "auto"
OFTEN = 0.05  # a target is often zero from this share of its rows on
FEWEST_ZEROS = 3
MOSTLY = 0.9  # a yes-or-no target may have a few ties


def make_loss(name: str, quantile: float = 0.9, power: float = 1.5) -> Loss:
    """The loss called `name`.

    >>> make_loss("quantile", 0.75).value(np.array([-2.0, 2.0]), 0.0)
    array([0.5, 1.5])
    """
    if not isinstance(name, str) or name not in LOSSES:
        raise unknown("loss", name, [*LOSSES, AUTO])
    check_number("quantile", quantile, above=0, below=1)
    check_number("Tweedie's power", power, above=1, below=2)
    settings = {"quantile": quantile, "power": power}
    return LOSSES[name](**{key: settings[key] for key in LOSSES[name].parameters})


def choose_loss(y: Array, has_exposure: bool = False) -> str:
    """The loss that suits the values of `y`. Of several targets, it is the first that suits them all.

    >>> [choose_loss(np.array(y)) for y in ([0, 1, 1], [0, 0, 0, 2], [0, 0, 0, 2.5], [1.5, 2])]
    ['log_loss', 'poisson', 'tweedie', 'ls']
    """
    Y = y.reshape(len(y), -1)
    if Y.min() < 0:
        return Squared.name
    n_zeros, n_ones = (Y == 0).sum(axis=0), (Y == 1).sum(axis=0)
    is_binary = (Y.max(axis=0) == 1) & (n_zeros > 0) & (n_zeros + n_ones >= MOSTLY * len(Y))
    is_often_zero = (n_zeros >= max(FEWEST_ZEROS, OFTEN * len(Y))) & (n_zeros < len(Y))
    if not has_exposure and is_binary.all():
        return LogLoss.name
    if not has_exposure and not (is_binary | is_often_zero).all():
        return Squared.name
    if np.array_equal(Y, np.round(Y)):
        return Poisson.name
    return Tweedie.name if n_zeros.any() else Gamma.name
