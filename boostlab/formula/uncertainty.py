"""How well the data settle the fitted constants."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, ndtri

from boostlab.aliases import Array
from boostlab.formula.curve import SINGULAR, Curve
from boostlab.formula.objective import Objective
from boostlab.loss.deviance import LogLoss, Poisson


@dataclass(frozen=True)
class Uncertainty:
    covariance: Array  # infinite on the diagonal, and blank beside it, for a constant that the data cannot settle
    chi2: float
    dof: int
    notes: dict[str, str]  # by constant
    cautions: list[str]


def uncertainty(curve: Curve, objective: Objective, values: Array, absolute: bool) -> Uncertainty:
    """With `absolute`, the weights are 1 / sigma², so the scatter of the residuals does not scale the errors."""
    rate = curve.predict(values)
    root_weight = objective.root_weight(rate if objective.has_link else None)
    residual = root_weight * (curve.y - rate)
    inverse, ties = _inverse_information(curve.jacobian(values) * (root_weight / curve.root_weight))
    n_settled = len(values) - round(np.trace(ties))
    chi2, dof = float(residual @ residual), len(residual) - n_settled
    is_known = isinstance(objective.loss, Poisson | LogLoss) or (absolute and objective.is_squared)
    covariance = inverse * (1.0 if is_known else _dispersion(objective, rate, chi2, dof))
    unsettled = np.flatnonzero((np.diag(ties) > 1e-8) | ~np.isfinite(np.diag(covariance)))
    covariance[unsettled], covariance[:, unsettled] = np.nan, np.nan
    covariance[unsettled, unsettled] = np.inf
    notes = _notes(curve, values, ties, covariance)
    cautions = list(dict.fromkeys(notes.values()))
    if is_known and chi2 > 1.5 * dof > 0 and chdtrc(dof, chi2) < 1e-3:
        cautions.append(
            f"χ² is {chi2:,.4g} for {dof:,} degrees of freedom, so the rows scatter about {np.sqrt(chi2 / dof):.2g} "
            "times as much as the errors of the constants assume."
        )
    return Uncertainty(covariance, chi2, dof, notes, cautions)


def _inverse_information(jacobian: Array) -> tuple[Array, Array]:
    """The pseudo-inverse of JᵀJ, and the projection on the changes of constants that leave the curve as it is."""
    largest = np.abs(jacobian).max(axis=1)
    largest[largest == 0] = 1.0
    triangle = np.linalg.qr((jacobian / largest[:, None]).T, mode="r")
    lengths = np.maximum(np.linalg.norm(triangle, axis=0), 1.0)
    _, singular, directions = np.linalg.svd(triangle / lengths)
    rank = np.count_nonzero(singular > 10 * SINGULAR)
    root = directions[:rank] / singular[:rank, None] / (lengths * largest)
    return root.T @ root, directions[rank:].T @ directions[rank:]


def _dispersion(objective: Objective, rate: Array, chi2: float, dof: int) -> float:
    """The variance of a row of weight 1. For a robust loss it is Huber's E[ψ²] / E[ψ']², with ψ' over a bandwidth."""
    if dof <= 0:
        return np.inf
    if objective.is_squared or objective.has_link or chi2 == 0:
        return chi2 / dof
    loss, y, weight = objective.fixed_at(rate).loss, objective.y, objective.weight
    expected = objective.expected(rate)
    width = np.median(np.abs(y - expected - np.median(y - expected))) / ndtri(0.75) * len(y) ** -0.2
    slope = weight @ (loss.pseudo_residual(y, expected - width) - loss.pseudo_residual(y, expected + width))
    spread = weight**2 @ loss.pseudo_residual(y, expected) ** 2
    return float(spread * weight.sum() * (2 * width / slope) ** 2 * len(y) / dof) if width else 0.0


def _notes(curve: Curve, values: Array, ties: Array, covariance: Array) -> dict[str, str]:
    names, notes = curve.constants.names, {}
    errors = np.sqrt(np.diag(covariance))
    is_vague = errors > np.abs(values)
    is_confounded = (np.abs(covariance) > 0.9999 * np.outer(errors, errors)) & np.outer(is_vague, is_vague)
    is_linked = (np.abs(ties) > 1e-8) | (is_confounded & ~np.eye(len(names), dtype=bool))
    if is_linked.any():
        labels = connected_components(is_linked)[1]
        for i in np.flatnonzero(is_linked.any(axis=1)):
            group = [names[j] for j in np.flatnonzero(labels == labels[i])]
            notes[names[i]] = _unsettled(group, i in curve.constants.in_steps)
    for side, bounds in (("lower", curve.constants.low), ("upper", curve.constants.high)):
        for i in np.flatnonzero(values == bounds):
            notes[names[i]] = f"{names[i]} sits on its {side} bound, {bounds[i]:g}, so its error is only a guide."
    return notes


def _unsettled(group: list[str], is_step: bool) -> str:
    if len(group) > 1:
        return f"{', '.join(group[:-1])} and {group[-1]} cannot be told apart by these rows."
    if is_step:
        return f"{group[0]} places a step, so it is known only to lie between two rows."
    return f"{group[0]} has no effect on these rows, so they cannot settle it."
