"""The columns of the score table: the usual five, and those that users of counts and probabilities read."""

import numpy as np

from boostlab.aliases import Array
from boostlab.boosting.scores import METRICS, residual_scores, spread
from boostlab.experiment.settings import title
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY, LOGIT
from boostlab.loss.measure import Measure
from boostlab.loss.sums import mean


def metrics_for(loss: type[Loss]) -> dict[str, str]:
    """Each score's key and label."""
    if loss.link is IDENTITY:
        return dict(METRICS)
    if loss.link is LOGIT:
        return METRICS | {"log_loss": title(loss), "brier": "Brier score", "auc": "AUC"}
    return METRICS | {"deviance": title(loss), "ratio": "Observed / predicted"}


class Scorer:
    """Scores one stage after another on the same rows of one target."""

    def __init__(self, measure: Measure, y: Array, weight: Array | None) -> None:
        self.measure, self.y, self.weight = measure, y, weight
        self.variance = spread(y, weight)

    def __call__(self, prediction: Array, residual: Array) -> tuple[Array, float]:
        """The scores that `metrics_for` names, and the loss."""
        y, weight, link = self.y, self.weight, self.measure.loss.link
        scores, loss = residual_scores(residual, self.variance, weight), self.measure.mean(y, prediction, weight)
        if link is LOGIT:
            scores = np.r_[scores, loss, scores[list(METRICS).index("mse")], auc(y, prediction, weight)]
        elif link is not IDENTITY:
            predicted = mean(prediction, weight)
            scores = np.r_[scores, loss, mean(y, weight) / predicted if predicted else np.nan]
        return scores, loss


def auc(y: Array, prediction: Array, weight: Array | None = None) -> float:
    """The chance that an event was given more than a non-event. A y between 0 and 1 is partly each.

    >>> auc(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8]))
    0.75
    """
    events, event_weights = _sorted(prediction, y if weight is None else weight * y)
    others, other_weights = _sorted(prediction, 1 - y if weight is None else weight * (1 - y))
    if not (events.size and others.size):
        return np.nan
    totals = np.r_[0, np.cumsum(other_weights)]
    below, up_to = (totals[np.searchsorted(others, events, side)] for side in ("left", "right"))
    return float(np.average((below + up_to) / 2, weights=event_weights) / totals[-1])


def _sorted(values: Array, weights: Array) -> tuple[Array, Array]:
    """The values that have any weight, in order, with their weights."""
    rows = np.flatnonzero(weights)
    values, weights = values[rows], weights[rows]
    if not rows.size or weights.min() == weights.max():  # sorting is several times quicker than ranking
        return np.sort(values), weights
    order = np.argsort(values)
    return values[order], weights[order]
