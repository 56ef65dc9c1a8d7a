"""Telling a failed fit from a good one, and saying which constant is at fault."""

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.formula.curve import Curve, Point
from boostlab.formula.objective import Objective
from boostlab.formula.tree import evaluate, walk
from boostlab.inputs import require_finite

_REMEDY = "Give it a start or bounds, put a number in its place, or simplify the formula."


def require_success(curve: Curve, objective: Objective, point: Point, X: Table) -> None:
    """Raise a ValueError unless `point` is a minimum at which the formula's constants shape the curve."""
    if point.cost == np.inf:
        _refuse_impossible(curve, objective, point.values, X)
    nonlinear = np.setdiff1d(curve.constants.nonlinear, curve.constants.in_steps)
    values = point.values
    free = [i for i in nonlinear if curve.constants.low[i] < values[i] < curve.constants.high[i]]
    for i in np.flatnonzero((values != 0) & (np.abs(np.log10(np.abs(values))) > 290)).tolist():
        _refuse(curve, values, i, "ran to the limit of floats (if a column has a large offset, subtract it), at")
    if free and not point.converged:
        _refuse(curve, values, _least_settled(curve, values, free), "did not settle: it was still moving, at")
    if free and _is_flat(curve, values):
        effects = np.linalg.norm(curve.jacobian(values, np.array(free)), axis=1) * np.abs(values[free])
        if effects.min() < 1e-9 * np.sqrt(point.cost):
            _refuse(curve, values, free[effects.argmin()], "has no effect where the formula is a flat line, as at")


def _refuse(curve: Curve, values: Array, culprit: int, problem: str) -> None:
    name = curve.constants.names[culprit]
    raise ValueError(f"The fit failed. The constant {name!r} {problem} {values[culprit]:.4g}. {_REMEDY}")


def _is_flat(curve: Curve, values: Array) -> bool:
    return bool(np.ptp(curve.predict(values)) < 1e-9 * np.ptp(curve.y))


def _least_settled(curve: Curve, values: Array, among: list[int]) -> int:
    """The constant that changes by the largest share along the direction in which the fit changes least."""
    jacobian = curve.jacobian(values)
    lengths = np.linalg.norm(jacobian, axis=1) + 1e-300
    direction = np.linalg.svd(np.nan_to_num(jacobian.T / lengths), full_matrices=False)[2][-1]
    return among[np.abs(direction / lengths / values)[among].argmax()]


def _refuse_impossible(curve: Curve, objective: Objective, values: Array, X: Table) -> None:
    names = curve.constants.names
    rate = curve.predict(values)
    if np.isfinite(rate).all():
        problem = f"The formula must be {objective.loss.link.domain} under this loss, but is not"
        advice = f"No values of {', '.join(names)} were found that mend it. Try a form that cannot leave the range."
        require_finite(np.where(objective.loss.link.outside(rate), np.nan, 0), X, problem, advice)
    bound = {**curve.columns, **dict(zip(names, values, strict=True))}
    blank = [node for node in walk(curve.root) if not np.isfinite(evaluate(node, bound)).all()]
    culprits = [name for name in (blank[-1].names if blank else names) if name in names]
    advice = f"No value of {' or '.join(map(repr, culprits))} was found that mends it. {_REMEDY}"
    require_finite(rate, X, "The formula is blank or infinite", advice if culprits else "Check its columns there.")
    raise ValueError(f"The fit failed, as the formula overflows. {advice}")
