"""Weighing the candidates' out-of-fold corrections, and deciding whether to use them at all."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from boostlab.aliases import Array
from boostlab.learners.process.model import winsorise
from boostlab.loss.base import Loss
from boostlab.loss.residual import Absolute, Pinball, weighted_quantile

PRIOR_DEVIATION = 0.2  # the prior's deviation for each weight; it only counts on small tables
ROUNDS = 30
CERTAINTY = 0.975  # one-sided: a correction must beat the base by about two standard errors


def blend_weights(columns: Array, d: Array, weight: Array | None, loss: Loss, prior: Array) -> Array:
    """Weights of 0 or more for which ``columns @ weights`` follows d up to a constant.

    They minimise a loss that grows only linearly in large errors, so that a few rows cannot choose the learner.

    >>> columns = np.random.default_rng(0).normal(size=(50, 2))
    >>> blend_weights(columns, columns @ [0.5, 2], None, Absolute(), np.array([1.0, 0])).round(3)
    array([0.5, 2. ])
    """
    if not np.ptp(d):  # a constant says it all
        return np.zeros(len(prior))
    level, knee = (loss.quantile, 0.05) if isinstance(loss, Pinball) else (0.5, 1.0)
    measure, share = Pinball(level), np.ones(len(d)) if weight is None else weight
    weights, offset = prior, measure.best_constant(d - columns @ prior, weight)
    for _ in range(ROUNDS):  # iteratively reweighted least squares
        left = d - columns @ weights - offset
        clipped = winsorise(left)  # one wild row must not make all the evidence look weak
        typical = np.average(np.abs(clipped), weights=weight)
        if typical <= 1e-9:
            break
        slope = np.where(left > 0, level, 1 - level) / measure.mean(clipped, 0.0, weight)
        mass = share * slope / np.maximum(np.abs(left), knee * typical)
        centres, centre, root = mass @ columns / mass.sum(), mass @ d / mass.sum(), np.sqrt(mass)
        system = np.vstack([(columns - centres) * root[:, None], np.eye(len(prior)) / PRIOR_DEVIATION])
        weights = nnls(system, np.r_[(d - centre) * root, prior / PRIOR_DEVIATION], maxiter=100)[0]
        offset = centre - centres @ weights
    return np.asarray(weights)


def blend_offset(columns: Array, weights: Array, d: Array, weight: Array | None, loss: Loss) -> float:
    """The constant that keeps the members' average level, unless the loss clearly calls for another.

    So a robust fit still finds the mean of skewed noise, while one wild row cannot drag the level with it.
    """
    left = d - columns @ weights
    if not weights.any():
        return loss.best_constant(left, weight)
    level = float(np.average(columns @ weights, weights=weight) * (1 / weights.sum() - 1))
    gradient = loss.fixed_at(left, level, weight).pseudo_residual(left, level)
    share, labels = np.ones(len(d)) if weight is None else weight, np.arange(len(d))
    return (
        loss.best_constant(left, weight)
        if _is_clear(gradient, share, labels) or _is_clear(-gradient, share, labels)
        else level
    )


def beats_base(before: Array, after: Array, weight: Array | None, clusters: Array, loss: Loss) -> Array:
    """For each target, whether the residuals `after` are smaller than those `before` by more than chance.

    A gain that is clear over all targets together vouches for each target that gains at all.
    """
    share = np.ones(len(before)) if weight is None else weight
    labels = np.unique(clusters, return_inverse=True)[1]
    chosen = np.zeros(before.shape[1], dtype=bool)
    tests = [(loss, before.T, after.T)]
    if not isinstance(loss, Pinball):
        # A few wild rows can drown any evidence in the squared error, so the absolute error is tested too. It is taken
        # about the median, or mere drift from the mean of skewed noise towards its median would count as a gain.
        olds, news = (np.array([d - weighted_quantile(d, weight, 0.5) for d in each.T]) for each in (before, after))
        helps = np.average(np.abs(before) - np.abs(after), axis=0, weights=weight) > 0
        tests.append((Absolute(), olds, np.where(helps[:, None], news, olds)))
    for measure, olds, news in tests:
        gains = np.zeros(before.shape)
        for j, (old, new) in enumerate(zip(olds, news, strict=True)):
            fixed = measure.fixed_at(old, 0.0, weight)
            gains[:, j] = (fixed.value(old, 0.0) - fixed.value(new, 0.0)) / (fixed.mean(old, 0.0, weight) or 1.0)
        together = _is_clear(gains.mean(axis=1), share, labels)
        chosen |= [_is_clear(gain, share, labels) or (together and share @ gain > 0) for gain in gains.T]
    return chosen


def _is_clear(gain: Array, share: Array, labels: Array) -> bool:
    mean = np.average(gain, weights=share)
    totals = np.bincount(labels, share * (gain - mean)) / share.sum()
    freedom = len(totals) - 1
    return bool(freedom and mean > 1e-9 + stdtrit(freedom, CERTAINTY) * np.sqrt(totals @ totals * (1 + 1 / freedom)))
