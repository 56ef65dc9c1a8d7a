"""From a start to the nearest minimum, by scipy's solvers over the nonlinear constants (variable projection)."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares, leastsq

from boostlab.aliases import Array
from boostlab.formula.curve import Curve, Point

_REFUSED = 1e6  # the residual of a step to where the formula is blank; the start's residual has length 1
_OUT_OF_STEPS = 5  # MINPACK's code


def descend(curve: Curve, start: Array, tolerance: float = 1e-6, max_steps: int = 40) -> Point:
    """The minimum below `start`, to within a relative `tolerance` of its cost."""
    point = curve.project(start)
    n_nonlinear = len(curve.constants.nonlinear)
    if not n_nonlinear or not curve.rounding < point.cost < np.inf or len(curve.y) < n_nonlinear:
        return point
    steps = _Steps(curve, point)
    origin = np.zeros(n_nonlinear)
    settings = {"ftol": tolerance, "xtol": tolerance, "maxfev": max_steps, "factor": 2.0}
    code = leastsq(steps.residual, origin, Dfun=steps.jacobian, col_deriv=True, full_output=True, **settings)[-1]
    if steps.met_bound:
        return _descend_within_bounds(curve, steps.best, tolerance, max_steps)
    return replace(steps.best, converged=code != _OUT_OF_STEPS)


def _descend_within_bounds(curve: Curve, start: Point, tolerance: float, max_steps: int) -> Point:
    """MINPACK is several times quicker, but cannot move along a bound."""
    steps, constants = _Steps(curve, start), curve.constants
    low, high = ((side - start.values)[constants.nonlinear] / steps.units for side in (constants.low, constants.high))
    found = least_squares(
        lambda step: steps.residual(step, clip=True),
        np.clip(0.0, low + np.minimum(1e-3, (high - low) / 4), high - np.minimum(1e-3, (high - low) / 4)),
        lambda step: steps.jacobian(step).T,
        (low, high),
        ftol=max(tolerance, 1e-15),
        xtol=1e-15,
        gtol=1e-15,
        max_nfev=max_steps,
    )
    return replace(_snap_to_bounds(curve, steps.best), converged=found.status > 0)


def _snap_to_bounds(curve: Curve, point: Point) -> Point:
    """The solver stays strictly inside the bounds, so a constant that belongs on one stops just short."""
    for i in curve.constants.nonlinear:
        values = point.values.copy()
        values[i] = min(curve.constants.low[i], curve.constants.high[i], key=lambda bound: abs(bound - values[i]))
        if np.isfinite(values[i]) and (moved := curve.project(values)).cost <= point.cost * (1 + 1e-12):
            point = moved
    return point


class _Steps:
    """The problem in steps from a start, in units that make it the same whatever the units and offsets of the data."""

    def __init__(self, curve: Curve, start: Point) -> None:
        self.curve, self.start, self.best, self.point = curve, start, start, start
        self.size = np.sqrt(start.cost) or 1.0
        self.met_bound = False
        self._slopes: Array | None = self._projected_slopes()
        lengths = np.linalg.norm(self._slopes, axis=1)
        self.units = self.size / np.where((lengths > 1e-300) & (lengths < np.inf), lengths, self.size)
        self._step = np.zeros(len(self.units)).tobytes()

    def residual(self, step: Array, clip: bool = False) -> Array:
        if step.tobytes() != self._step:
            self._step, self._slopes = step.tobytes(), None
            self._move(step, clip)
        if self.point.cost < (_REFUSED * self.size) ** 2:
            return self.point.residual / self.size
        return np.full(len(self.curve.y), _REFUSED)

    def jacobian(self, step: Array) -> Array:
        self.residual(step)
        if self._slopes is None:
            self._slopes = self._projected_slopes()
        return self._slopes * (-self.units / self.size)[:, None]

    def _move(self, step: Array, clip: bool) -> None:
        constants, values = self.curve.constants, self.start.values.copy()
        values[constants.nonlinear] += step * self.units
        if not constants.allow(values):
            self.met_bound = True
            if not clip:
                self.point = replace(self.start, cost=np.inf)
                return
            values = np.clip(values, constants.low, constants.high)
        self.point = self.curve.project(values)
        if self.point.cost <= self.best.cost:
            self.best = self.point

    def _projected_slopes(self) -> Array:
        """Kaufman's Jacobian: the derivatives, less what the linear constants would make up for."""
        slopes = self.curve.jacobian(self.point.values, self.curve.constants.nonlinear)
        if self.point.cost == np.inf:
            return slopes
        shared = slopes @ self.point.basis.T
        slopes -= shared @ self.point.basis
        is_rounding = np.einsum("ij,ij->i", slopes, slopes) < 1e-26 * np.einsum("ij,ij->i", shared, shared)
        slopes[is_rounding] = 0.0
        return slopes
