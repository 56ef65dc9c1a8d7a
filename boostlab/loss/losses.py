"""The losses by name. Adding one to `LOSSES` offers it in the estimators, `compare` and the panel."""

from boostlab.loss.base import Loss
from boostlab.loss.residual import Absolute, Huber, Pinball, Squared
from boostlab.names import unknown
from boostlab.options import check_number

LOSSES: dict[str, type[Loss]] = {loss.name: loss for loss in (Squared, Absolute, Huber, Pinball)}


def make_loss(name: str, quantile: float = 0.9) -> Loss:
    """The loss called `name`.

    >>> import numpy as np
    >>> make_loss("quantile", 0.75).value(np.array([-2.0, 2.0]), 0.0)
    array([0.5, 1.5])
    """
    if not isinstance(name, str) or name not in LOSSES:
        raise unknown("loss", name, LOSSES)
    check_number("quantile", quantile, above=0, below=1)
    settings = {"quantile": quantile}
    return LOSSES[name](**{key: settings[key] for key in LOSSES[name].parameters})
