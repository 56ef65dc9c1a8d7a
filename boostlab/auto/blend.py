"""Weighing the candidates' out-of-fold corrections."""

import numpy as np
from scipy.optimize import minimize, nnls

from boostlab.aliases import Array
from boostlab.auto.safeguard import is_clear
from boostlab.evaluation.batches import Target
from boostlab.learners.process.model import winsorise
from boostlab.loss.residual import Pinball

PRIOR_DEVIATION = 0.2  # of each weight; it only counts on small or noisy tables
ROUNDS = 30


def blend_weights(columns: Array, target: Target, prior: Array) -> Array:
    """Weights of 0 or more for which ``columns @ weights`` is the best correction, up to a constant.

    >>> columns = np.random.default_rng(0).normal(size=(50, 2))
    >>> blend_weights(columns, Target.of_residuals(Pinball(0.5), columns @ [0.5, 2]), np.array([1.0, 0])).round(3)
    array([0.5, 2. ])
    """
    return (_likeliest_weights if target.has_link else _robust_weights)(columns, target, prior)


def _likeliest_weights(columns: Array, target: Target, prior: Array) -> Array:
    """They minimise the deviance, in units of the dispersion, under a normal prior."""
    loss, share = target.loss, np.ones(len(columns)) if target.weight is None else target.weight
    design = np.c_[columns - columns.mean(axis=0), np.ones(len(columns))]
    dispersion = min(map(target.dispersion, [np.zeros(len(columns)), *columns.T]))

    def misfit(parameters: Array) -> tuple[float, Array]:
        raw, z = target.start + design @ parameters, (parameters[:-1] - prior) / PRIOR_DEVIATION
        value = share @ loss.value(target.y, raw) / (loss.gradient_factor * dispersion) + z @ z / 2
        descent = (share * loss.pseudo_residual(target.y, raw)) @ design / dispersion
        return value, np.r_[z / PRIOR_DEVIATION, 0] - descent

    start, bounds = np.zeros(len(prior) + 1), [(0, None)] * len(prior) + [(None, None)]
    return np.asarray(minimize(misfit, start, jac=True, method="L-BFGS-B", bounds=bounds).x[:-1])


def _robust_weights(columns: Array, target: Target, prior: Array) -> Array:
    """They minimise a loss that grows only linearly in large errors, so that a few rows cannot choose the learner."""
    d, weight, loss = target.y, target.weight, target.loss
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


def blend_offset(columns: Array, weights: Array, target: Target) -> float:
    """The constant that keeps the members' average level, unless the loss clearly calls for another.

    So a robust fit still finds the mean of skewed noise, while one wild row cannot drag the level with it.
    """
    correction, weight = columns @ weights, target.weight
    if target.has_link or not weights.any():
        return target.best_constant(correction)
    level = float(np.average(correction, weights=weight) * (1 / weights.sum() - 1))
    left, labels = target.y - correction, np.arange(len(correction))
    gradient = target.loss.fixed_at(left, level, weight).pseudo_residual(left, level)
    is_off = is_clear(gradient, weight, labels) or is_clear(-gradient, weight, labels)
    return target.best_constant(correction) if is_off else level
