"""Deciding whether a correction beats the base by more than chance."""

import numpy as np
from scipy.special import stdtrit

from boostlab.aliases import Array
from boostlab.evaluation.batches import Target
from boostlab.loss.residual import Absolute, Pinball, weighted_quantile

CERTAINTY = 0.975  # one-sided: about two standard errors
CERTAINTY_UNDER_LINK = 0.93


def beats_base(targets: list[Target], corrections: list[Array], clusters: Array) -> Array:
    """For each target, whether its out-of-fold correction clearly lowers the loss.

    A gain that is clear over all targets together vouches for each target that gains at all.
    """
    first, labels = targets[0], np.unique(clusters, return_inverse=True)[1]
    # A few wild rows can drown any evidence in the squared error, so the absolute error is tested too.
    tests = [_gains] if first.has_link or isinstance(first.loss, Pinball) else [_gains, _absolute_gains]
    certainty = CERTAINTY_UNDER_LINK if first.has_link else CERTAINTY
    chosen = np.zeros(len(targets), dtype=bool)
    for test in tests:
        gains = list(map(test, targets, corrections))
        together = is_clear(np.mean(gains, axis=0), first.weight, labels, certainty)
        chosen |= [is_clear(gain, first.weight, labels, certainty) for gain in gains]
        chosen |= together & (np.average(gains, axis=1, weights=first.weight) > 0)
    return chosen


def _gains(target: Target, correction: Array) -> Array:
    """Each row's fall in loss, as a share of the base's mean loss."""
    loss = target.loss.fixed_at(target.y, target.start, target.weight)
    before, after = loss.value(target.y, target.start), loss.value(target.y, target.start + correction)
    return (before - after) / (np.average(before, weights=target.weight) or 1.0)


def _absolute_gains(target: Target, correction: Array) -> Array:
    """Taken about the median, or mere drift from the mean of skewed noise towards its median would count as a gain."""
    before, after = target.y, target.y - correction
    if np.average(np.abs(before) - np.abs(after), weights=target.weight) <= 0:
        return np.zeros(len(before))
    before, after = (each - weighted_quantile(each, target.weight, 0.5) for each in (before, after))
    return _gains(Target.of_residuals(Absolute(), before, target.weight), before - after)


def is_clear(gain: Array, weight: Array | None, labels: Array, certainty: float = CERTAINTY) -> bool:
    """Whether the mean is above zero by a t test in which each label is one observation."""
    share = np.ones(len(gain)) if weight is None else weight
    mean = np.average(gain, weights=share)
    totals = np.bincount(labels, share * (gain - mean)) / share.sum()
    freedom = len(totals) - 1
    return bool(freedom and mean > 1e-9 + stdtrit(freedom, certainty) * np.sqrt(totals @ totals * (1 + 1 / freedom)))
