"""Random starts at the scale of the data.

A formula says how large its constants can be. What is added to x is about as large as x, or lies among its values. The
argument of a function is of order 1, and an angle turns at a rate that the rows can show. Each part of the tree is
handed a goal, which it passes down until it reaches a constant. So the starts follow any change of units.
"""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.curve import Curve
from boostlab.formula.frequencies import periodogram
from boostlab.formula.operations import Operation
from boostlab.formula.tree import Call, Name, Node, evaluate, factors, summands

_ROWS = 48  # enough to tell the size and spread of a part
_ROOTS = {"sqrt": 2, "cbrt": 3}


def draw_starts(curve: Curve, signal: Array, kept: Mapping[str, float], count: int, rng: np.random.Generator) -> Array:
    """`count` rows of starts that share the `kept` constants. Frequencies favour those that are strong in `signal`."""
    draw = _Draw(curve, signal, kept, count, rng)
    draw.aim(curve.root, draw.pick(curve.y[draw.rows]) * draw.scatter(0.3))
    return np.hstack([draw.drawn[name] for name in curve.constants.names])


class _Draw:
    """Goals and drawn constants have a row for each start, and one column."""

    def __init__(
        self, curve: Curve, signal: Array, kept: Mapping[str, float], count: int, rng: np.random.Generator
    ) -> None:
        self.curve, self.signal, self.rng, self.shape = curve, signal, rng, (count, 1)
        self.rows = rng.integers(len(curve.y), size=_ROWS) if len(curve.y) > _ROWS else np.arange(len(curve.y))
        self.columns = curve.take(self.rows).columns
        self.drawn = {name: np.full(self.shape, value) for name, value in kept.items()}

    def aim(self, node: Node, goal: Array, is_angle: bool = False) -> None:
        """Draw the node's open constants so that its value is near `goal`."""
        if not self._is_open(node):
            return
        match node:
            case Name(name):
                self.drawn[name] = self._within_bounds(name, goal)
            case Call(Operation("+" | "-")):
                self._aim_sum(summands(node), goal, is_angle)
            case Call(Operation("compare" | "min" | "max" | "clip" | "hypot" | "atan2" | "mod" | "//"), parts):
                self._aim_sum([(1.0 if self._varies(part) else -1.0, part) for part in parts], goal, False)
            case Call(Operation("*" | "/")):
                self._aim_product(factors(node), goal, is_angle)
            case Call(Operation("pow"), (base, exponent)):
                self._aim_power(base, exponent, goal)
            case Call(Operation(name), parts):
                for part in parts:
                    self.aim(part, *self._goal_of_argument(name, goal, is_angle))

    def pick(self, values: Array) -> Array:
        """For each start, the value in a random row."""
        values = np.broadcast_to(values, (self.shape[0], len(self.rows)))
        return np.take_along_axis(values, self.rng.integers(len(self.rows), size=self.shape), axis=1)

    def scatter(self, decades: float) -> Array:
        return 10 ** self.rng.normal(0, decades, self.shape)

    def _either(self, chance: float, first: Array | float, second: Array | float) -> Array:
        return np.where(self.rng.random(self.shape) < chance, first, second)

    def _is_open(self, node: Node) -> bool:
        return any(name not in self.drawn and name not in self.columns for name in node.names)

    def _varies(self, node: Node) -> bool:
        return any(np.ndim(self.columns.get(name, 0.0)) for name in node.names)

    def _value(self, node: Node) -> Array:
        return np.atleast_2d(evaluate(node, {**self.columns, **self.drawn}))

    def _size(self, values: Array) -> Array:
        """The value in a random row, or how far it lies from that in another. Only the latter ignores an offset."""
        first = self.pick(values)
        gap = np.copysign(first - self.pick(values), first)
        size = self._either(0.5, first, np.where(gap == 0, first, gap))
        size = np.where(size == 0, np.abs(values).max(axis=1, keepdims=True), size)
        return np.where(np.isfinite(size) & (size != 0), size, 1.0)

    def _of_order_one(self) -> Array:
        return self._either(0.5, 1.5, -1.5) * self.scatter(1.0)

    def _goal_of_argument(self, function: str, goal: Array, is_angle: bool) -> tuple[Array, bool]:
        if function in ("negative", "positive", "abs", "where"):
            return (-goal if function == "negative" else goal), is_angle
        if function in ("sin", "cos", "tan"):
            return self.rng.uniform(-np.pi, np.pi, self.shape), True
        if function == "radians":
            return np.degrees(goal), False
        if function in _ROOTS:
            return goal ** _ROOTS[function], False
        return (self.scatter(1.0) if function.startswith("log") else self._of_order_one()), False

    def _aim_sum(self, parts: Sequence[tuple[float, Node]], goal: Array, is_angle: bool) -> None:
        known = [sign * self._value(part) for sign, part in parts if not self._is_open(part)]
        yardstick = sum(known, np.zeros((1, 1)))
        total = yardstick
        open_parts = [(sign, part) for sign, part in parts if self._is_open(part)]
        for sign, part in sorted(open_parts, key=lambda pair: not self._varies(pair[1])):
            if is_angle:
                wanted = goal
            elif total.shape[1] > 1 and not self._varies(part):
                wanted = -self._location(total)
            else:
                size = self._size(yardstick) if yardstick.any() else goal
                wanted = size * self._either(0.7, 1, -1) * self.scatter(0.9)
            self.aim(part, sign * wanted, is_angle)
            total = total + sign * self._value(part)
            yardstick = yardstick if yardstick.any() else total

    def _location(self, values: Array) -> Array:
        """Among the values, beyond either end of them, or as large as they are with the other sign."""
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        among = self._either(0.5, self.pick(values), low + (high - low) * self.rng.random(self.shape))
        margin = (high - low) * self.scatter(1.0) / 2
        beyond = self._either(0.5, low - margin, high + margin)
        return self._either(0.55, among, self._either(0.65, beyond, -self._size(values) * self.scatter(0.7)))

    def _aim_product(self, parts: Sequence[tuple[float, Node]], goal: Array, is_angle: bool) -> None:
        """The factors that are known come first, then those that read a column. The last makes up the goal."""
        *others, (power, last) = sorted(parts, key=lambda part: (self._is_open(part[1]), not self._varies(part[1])))
        for _, factor in others:
            self.aim(factor, self.scatter(0.5))
        if is_angle and any(self._varies(factor) for _, factor in others):
            self.aim(last, self._frequencies(others) ** power)
        else:
            product = prod((self._value(factor) ** each for each, factor in others), start=np.ones((1, 1)))
            self.aim(last, (goal / self._size(product)) ** power, is_angle and self._varies(last))

    def _frequencies(self, parts: Sequence[tuple[float, Node]]) -> Array:
        """Rates at which an angle may turn with the product of `parts`, judged from all rows."""
        values = {**self.curve.columns, **{name: values[0, 0] for name, values in self.drawn.items()}}
        x = prod((evaluate(factor, values) ** power for power, factor in parts), start=np.ones(len(self.signal)))
        frequencies, strength = periodogram(x, self.signal)
        chances = np.nan_to_num(strength / strength.max()) ** 2 + 1e-300
        strong = self.rng.choice(frequencies, self.shape, p=chances / chances.sum())
        strong *= self._either(0.8, 1.0, 0.5)  # a square or an absolute value doubles the frequency
        anywhere = np.exp(self.rng.uniform(np.log(frequencies[0]), np.log(frequencies[-1]), self.shape))
        return self._either(0.6, strong, anywhere)

    def _aim_power(self, base: Node, exponent: Node, goal: Array) -> None:
        if self._varies(exponent) and not self._varies(base):  # an exponential
            self.aim(exponent, self._of_order_one())
            self.aim(base, np.exp(self._of_order_one() / self._size(self._value(exponent))))
            return
        is_free = self._is_open(exponent)
        self.aim(exponent, self._either(0.6, 1.2, -1.2) * self.scatter(0.45))
        if is_free and self._varies(base):
            self.aim(base, self.scatter(0.5))
        else:
            self.aim(base, np.abs(goal) ** (1 / self.pick(self._value(exponent))))

    def _within_bounds(self, name: str, values: Array) -> Array:
        constants = self.curve.constants
        low, high = (side[constants.names.index(name)] for side in (constants.low, constants.high))
        if np.isfinite(high - low):
            inside = self.rng.uniform(low, high, self.shape)
        else:
            inside = low + np.abs(values) if np.isfinite(low) else high - np.abs(values)
        return np.where((low <= values) & (values <= high), values, inside)
