"""The root of a loss's slope along a line, where each evaluation costs a pass over the rows."""

from collections.abc import Callable

from scipy.optimize import brentq

CLOSE = 1e-7  # from within this share of the first slope, one more secant step lands within rounding
SECANT_STEPS = 6
DOUBLINGS = 60


def falling_root(slope: Callable[[float], float], at_zero: float, guess: float, longest: float) -> float:
    """Where `slope`, which falls from `at_zero` > 0, reaches zero; or `longest` if it has not by then."""
    root = _by_secants(slope, at_zero, guess, longest)
    return _by_bracket(slope, guess, longest) if root is None else root


def _by_secants(slope: Callable[[float], float], at_zero: float, size: float, longest: float) -> float | None:
    """A smooth loss needs about three evaluations. None if the steps do not settle."""
    last_size, last_value = 0.0, at_zero
    for _ in range(SECANT_STEPS):
        value = slope(size)
        if size == longest and value >= 0:
            return longest
        if not abs(value) < abs(last_value):
            return None
        step = value * (size - last_size) / (last_value - value)
        last_size, last_value, size = size, value, min(max(size + step, 0.0), longest)
        if abs(value) <= CLOSE * at_zero and abs(step) <= CLOSE**0.5 * size:
            return size
    return None


def _by_bracket(slope: Callable[[float], float], high: float, longest: float) -> float:
    low = 0.0
    for _ in range(DOUBLINGS):
        if slope(high) <= 0:
            return float(brentq(slope, low, high, xtol=1e-13 * high))
        if high == longest:
            break
        low, high = high, min(longest, 2 * high)
    return high
