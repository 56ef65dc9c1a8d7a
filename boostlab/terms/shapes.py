"""The dictionary of shapes: functions of an argument u, each with a grid of starts at the scale of the rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.signal import argrelmax

from boostlab.aliases import Array
from boostlab.formula.expression import parse
from boostlab.formula.frequencies import periodogram
from boostlab.formula.operations import Value

Grid: TypeAlias = dict[str, Array]
_NEAR = 0.1  # no pole may lie within this share of the argument's range, beyond either end


@dataclass(frozen=True, eq=False)
class Shape:
    template: str
    cost: float  # beyond that of its constants and its argument
    grid: Callable[[Array, Array], Grid]  # of u, and of the residuals
    # It must hold at both ends of u's widened range. It may read the rows' `low`, `high` and `span`, their number of
    # `levels`, and the `gap` between the levels around m.
    guard: str = "1"
    takes: Literal["column", "positive", "product"] = "column"  # what u may be

    @cached_property
    def constants(self) -> tuple[str, ...]:
        return tuple(name for name in parse(self.template).names if name != "u")

    def is_safe(self, u: Array, constants: Mapping[str, Value], nearby: Value = np.nan) -> Array:
        """Whether these constants keep it smooth and finite on the rows, near them, and at the values `nearby`."""
        low, high = u.min(), u.max()
        ends = np.append(widened(np.array([low, high]), _NEAR), nearby)
        ends = np.array([np.nanmin(ends), np.nanmax(ends)])
        guard, known = parse(self.guard), {**constants, "u": ends, "low": low, "high": high, "span": high - low}
        if "levels" in guard.names:
            known["levels"] = len(np.unique(u))
        if "gap" in guard.names:
            levels = np.unique(u)
            known["gap"] = np.diff(levels)[np.searchsorted(levels[1:-1], constants["m"])]
        holds = guard.evaluate(known)
        return np.asarray(np.all(np.atleast_1d(holds) == 1, axis=-1))


def widened(values: Array, share: float) -> Array:
    """Stretched by a share of their range at both ends. What is never negative is taken to stay so."""
    low, high = values.min(), values.max()
    below, above = low - share * (high - low), high + share * (high - low)
    return np.asarray(np.interp(values, [low, high], [max(below, low / 2) if low >= 0 else below, above]))


def _every(**axes: Array) -> Grid:
    return {name: each.ravel() for name, each in zip(axes, np.meshgrid(*axes.values()), strict=True)}


def _nothing(u: Array, signal: Array) -> Grid:
    return {}


def _exponents(u: Array, signal: Array) -> Grid:
    return {"p": np.array([-7, -4.5, -3, -2, -1.3, -0.7, -0.25, 0.1, 0.4, 0.8, 1.3, 1.8, 2.5, 3.4, 4.6, 6.5, 9])}


def _rates(u: Array, signal: Array) -> Grid:
    turns = np.array([0.3, 1.2, 2.4, 4, 7, 12, 22, 40])
    return {"k": np.concatenate([-turns, turns[:-2]]) / np.ptp(u)}


def _strengths(u: Array, signal: Array) -> Grid:
    """Values of k at which k u goes from nearly -1 to far above 1."""
    return {"k": np.array([-0.85, -0.65, -0.4, -0.1, 0.35, 1.2, 3.5, 10, 35]) / np.abs(u).max()}


def _onsets(u: Array, signal: Array) -> Grid:
    return {"k": np.array([0.5, 1.3, 2.8, 6, 15]) / np.abs(u).max()}


def _turns(u: Array, signal: Array) -> Grid:
    return {"k": np.array([0.5, 1.1, 1.7, 2.4, 3.1, 4, 5, 6]) / np.abs(u).max()}


def _with_powers(grid: Callable[[Array, Array], Grid], *powers: float, inner: bool = False) -> Callable[..., Grid]:
    """The grid for each of some exponents, which apply to u if `inner`."""

    def combined(u: Array, signal: Array) -> Grid:
        rates = [grid(u**power if inner else u, signal)["k"] for power in powers]
        return {"k": np.concatenate(rates), "p": np.repeat(powers, len(rates[0]))}

    return combined


def _midpoints(u: Array, signal: Array) -> Grid:
    return _every(m=np.quantile(u, [0.05, 0.2, 0.4, 0.65, 0.95]), p=np.array([0.7, 1.5, 3, 6]))


def _knots(u: Array, signal: Array) -> Grid:
    return {"m": np.quantile(u, np.linspace(0.06, 0.94, 14))}


def _bumps(u: Array, signal: Array) -> Grid:
    """Wide ones everywhere, and narrow ones where the residuals are largest."""
    places = [np.linspace(u.min(), u.max(), count + 1) for count in (4, 8, 16)]
    widths = [np.full(len(each), 1.2 * (each[1] - each[0])) for each in places]
    for count in (40, 100):
        sums, edges = np.histogram(u, count, weights=signal)
        highest = np.argsort(-np.abs(sums))[:3]
        places.append((edges[highest] + edges[highest + 1]) / 2)
        widths.append(np.full(3, edges[1] - edges[0]))
    return {"m": np.concatenate(places), "s": np.concatenate(widths)}


def _ramps(u: Array, signal: Array) -> Grid:
    grid = _bumps(u, signal)
    return {"m": grid["m"], "s": grid["s"] / 2.5}


def _resonances(u: Array, signal: Array) -> Grid:
    grid = _every(m=u.max() * np.array([0.15, 0.25, 0.35, 0.45, 0.55, 0.67, 0.8, 1, 1.4]), k=np.array([0.15, 0.4, 1]))
    return {"m": grid["m"], "k": grid["k"] / grid["m"]}


def _jumps(u: Array, signal: Array) -> Grid:
    """The gaps between rows at which the running sum of the residuals turns most sharply."""
    levels, positions = np.unique(u, return_inverse=True)
    running = np.cumsum(np.bincount(positions, signal - signal.mean()))[:-1]
    share = np.cumsum(np.bincount(positions))[:-1] / len(u)
    gaps = np.unique([running.argmax(), running.argmin(), np.argmax(running**2 / (share * (1 - share)))])
    return {"m": (levels[gaps] + levels[gaps + 1]) / 2}


def _frequencies(u: Array, signal: Array) -> Grid:
    frequencies, power = periodogram(u, signal)
    peaks = argrelmax(power)[0]
    slow = np.array([0.6, 0.9, 1.2, 1.5]) * 2 * np.pi / np.ptp(u)
    return {"w": np.concatenate([slow, frequencies[peaks[np.argsort(-power[peaks])[:3]]]])}


def _waves(u: Array, signal: Array) -> Grid:
    return _every(w=_frequencies(u, signal)["w"], h=np.arange(5) * np.pi / 5)


_FINITE = "abs(k*u) < 300 and abs(k)*span < 80"
_NO_POLE = "1 + k*u > 0"
_INSIDE = "low < m < high"
_LOCAL = "low - span/4 < m < high + span/4 and span/300 < abs(s) < 2*span"
_PEAK = f"{_LOCAL} and abs(s) > gap/2"  # a narrower one could be of any height between the rows
_CYCLES = "2.5 < abs(w)*span < 3.2*max(levels - 6, levels/3)"  # a faster wave can pass through any few levels

ITSELF = Shape("u", 0, _nothing)
MULTIPLE = Shape("c*u", 0, _nothing)

POWER = Shape("u^p", 3, _exponents, "abs(p) < 13 and (p > 0 or low > 0)", "positive")
_EXPONENTIAL = Shape("exp(k*u)", 3, _rates, _FINITE, "product")
_INVERSE = Shape("1/(1 + k*u)", 3, _strengths, _NO_POLE, "product")
_APPROACH = Shape("(1 - exp(-k*u))", 5, _onsets, f"k > 0 and {_FINITE}", "product")
_TANH = Shape("tanh(k*u)", 7, _onsets, "k > 0", "product")
_HILL = Shape("1/(1 + (u/m)^p)", 7, _midpoints, "m > 0 and 0 < p < 13", "positive")
_RISING_HILL = Shape("u^p/(m^p + u^p)", 7, _midpoints, "m > 0 and 0 < p < 13", "positive")
_GAUSSIAN = Shape("exp(-((u - m)/s)^2)", 5, _bumps, _PEAK)
_LORENTZIAN = Shape("1/(1 + ((u - m)/s)^2)", 6, _bumps, _PEAK)
_LOGISTIC = Shape("1/(1 + exp((m - u)/s))", 6, _ramps, _LOCAL)
_WAVE = Shape("sin(w*u + h)", 8, _waves, _CYCLES)

# Each of these is added, with a coefficient and perhaps a product of columns before it.
ADDED = [
    POWER,
    _EXPONENTIAL,
    _INVERSE,
    _APPROACH,
    _TANH,
    _HILL,
    _RISING_HILL,
    Shape("log(1 + k*u)", 7, _strengths, _NO_POLE, "product"),
    Shape("sqrt(1 + k*u)", 8, _strengths, _NO_POLE, "product"),
    Shape("1/(1 + k*u)^2", 8, _strengths, _NO_POLE, "product"),
    Shape("(u - m)^2", 4, _knots, _INSIDE),
    Shape("max(u - m, 0)", 3, _knots, _INSIDE),
    Shape("max(m - u, 0)", 4, _knots, _INSIDE),
    Shape("abs(u - m)", 6, _knots, _INSIDE),
    Shape("max(u - m, 0)^2", 7, _knots, _INSIDE),
    Shape("max(m - u, 0)^2", 8, _knots, _INSIDE),
    Shape("sqrt(max(u - m, 0))", 9, _knots, _INSIDE),
]
# These are added too. Their grids follow the residuals, so they are drawn up afresh for each formula.
LOCATED = [
    _GAUSSIAN,
    _LORENTZIAN,
    _LOGISTIC,
    _WAVE,
    Shape("sin(w*u)", 9, _frequencies, _CYCLES),
    Shape("cos(w*u)", 9, _frequencies, _CYCLES),
    Shape("(u > m)", 4, _jumps, _INSIDE),
    Shape("(u < m)", 5, _jumps, _INSIDE),
]
# Each of these multiplies the formula, or a part of it.
FACTORS = [
    POWER,
    _EXPONENTIAL,
    _INVERSE,
    _APPROACH,
    _TANH,
    _HILL,
    _RISING_HILL,
    Shape("(1 + k*u)", 1.5, _strengths, takes="product"),
    Shape("sqrt(1 + k*u)", 6, _strengths, _NO_POLE, "product"),
    Shape("1/sqrt(1 + k*u)", 6, _strengths, _NO_POLE, "product"),
    Shape("(1 + k*u)^2", 7, _strengths, takes="product"),
    Shape("1/(1 + k*u)^2", 7, _strengths, _NO_POLE, "product"),
    Shape("1/(1 + k*u)^1.5", 9, _strengths, _NO_POLE, "product"),
    Shape("1/(1 - exp(-k*u))", 9, _onsets, "k*u > 0 and k*low < 10", "product"),
    Shape("1/(1 + exp(k*u))", 9, _rates, _FINITE, "product"),
    Shape("(1 + k*u)^p", 7, _with_powers(_strengths, -2.5, -0.5, 0.6), f"{_NO_POLE} and abs(p) < 13", "product"),
    Shape("(1 + k*u^p)", 6, _with_powers(_strengths, 0.4, 1.3, 3, inner=True), "0 < p < 13", "positive"),
    Shape("exp(k*u^p)", 6, _with_powers(_rates, 0.5, 1.5, 3, inner=True), "0.1 < p < 9", "positive"),
    Shape("cos(k*u)", 8, _turns),
    Shape("min(1, m/u)", 8, _knots, f"{_INSIDE} and low > 0", "positive"),
    Shape("1/sqrt((1 - (u/m)^2)^2 + (k*u)^2)", 9, _resonances, "abs(k*m) > 0.02", "positive"),
]
LOCATED_FACTORS = [_GAUSSIAN, _LORENTZIAN, _LOGISTIC, _WAVE]
