"""Products of powers of columns, and of parts of the base.

A cost is a description length: twice the logarithm of the number of choices that are as simple. It is on the scale of
χ², so a term must lower χ² by more than its cost, or chance alone could have offered it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np

from boostlab.aliases import Array, Rows
from boostlab.formula.expression import added_parts, bracketed, inner_parts, parse, quote
from boostlab.formula.operations import FUNCTIONS, Operation, Value
from boostlab.formula.tree import Call, Name, Number

POWERS = {1: 0.0, 2: 1.5, -1: 2.0, 3: 3.5, 0.5: 3.5, -2: 3.5, 4: 4.5}  # with their costs
POWERS |= {-0.5: 5.0, 1.5: 5.5, -3: 6.0, -4: 6.0, -1.5: 7.0, 1 / 3: 7.0, 2 / 3: 7.5, 5: 7.5, 6: 7.5, -6: 7.5}
_RARE_POWER = 9.0
_LONGEST_PART = 40  # characters


@dataclass(frozen=True, eq=False)
class Variable:
    """A column, or an expression that is used as one."""

    text: str  # safe to raise to a power
    values: Array
    columns: frozenset[str]
    cost: float
    is_fixed: bool = True  # whether it is free of the base's constants
    is_function: bool = False  # of a column, such as its logarithm. Few powers of those are ever met

    @cached_property
    def levels(self) -> Array:
        return np.unique(self.values)

    @cached_property
    def is_clear_of_zero(self) -> bool:
        """Whether zero lies well below the rows, by their range or by their spacing, so that it may be a pole."""
        low, gap, span = self.levels[0], np.ptp(self.levels[:5]), np.ptp(self.levels)
        return bool(self.is_fixed and low > min(gap / 2, span / 50))

    def allows(self, power: float) -> bool:
        if len(self.levels) < 3:
            return power == 1
        if self.is_function and power not in (1, 2, 3, -1):
            return False
        if power < 0:
            return self.is_clear_of_zero
        return power == int(power) or bool(self.is_fixed and self.levels[0] >= 0)


@dataclass(frozen=True, eq=False)
class Monomial:
    powers: tuple[tuple[Variable, float], ...]

    def __mul__(self, other: "Monomial") -> "Monomial":
        powers = dict(self.powers)
        for variable, power in other.powers:
            powers[variable] = powers.get(variable, 0) + power
        return Monomial(tuple((variable, power) for variable, power in powers.items() if power))

    @cached_property
    def cost(self) -> float:
        if len(self.powers) > 1 and all(abs(power) == 2 for _, power in self.powers):  # one square, as in (v/c)^2
            return Monomial(tuple((variable, power / 2) for variable, power in self.powers)).cost + POWERS[2]
        return sum(variable.cost + POWERS.get(power, _RARE_POWER) for variable, power in self.powers)

    @cached_property
    def text(self) -> str:
        ordered = sorted(self.powers, key=lambda pair: (pair[0].text.endswith(")"), pair[0].text))
        above = "*".join(_factor_text(variable, power) for variable, power in ordered if power > 0)
        below = [_power_text(variable, -power) for variable, power in ordered if power < 0]
        return (above or "1") + (f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{each}" for each in below))

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset(variable for variable, _ in self.powers)

    def values(self, rows: Rows = slice(None)) -> Value:
        return prod((variable.values[rows] ** power for variable, power in self.powers), start=1.0)


ONE = Monomial(())


def power_of(variable: Variable, power: float = 1) -> Monomial:
    return Monomial(((variable, power),))


def powers_of(variable: Variable) -> list[Monomial]:
    return [power_of(variable, power) for power in POWERS if variable.allows(power)]


def _factor_text(variable: Variable, power: float) -> str:
    """A product needs no brackets within another."""
    is_bare = power == 1 and variable.text.startswith("(") and not variable.text.startswith(("(1/", "(-"))
    is_bare = is_bare and "%" not in variable.text and "//" not in variable.text
    return bracketed(variable.text[1:-1]) if is_bare else _power_text(variable, power)


def _power_text(variable: Variable, power: float) -> str:
    if power == 0.5:
        return f"sqrt{variable.text}" if variable.text.startswith("(") else f"sqrt({variable.text})"
    exponent = f"{power:g}" if power % 0.5 == 0 else f"({Fraction(power).limit_denominator(6)})"
    return variable.text if power == 1 else f"{variable.text}^{exponent}"


def column_variables(columns: Mapping[str, Array], read_by_base: Collection[str]) -> list[Variable]:
    """The base's own columns are likelier to matter again, however many others there are."""
    costs = {name: 2 * np.log(1 + len(read_by_base if name in read_by_base else columns)) for name in columns}
    return [Variable(quote(name), values, frozenset([name]), 1 + costs[name]) for name, values in columns.items()]


def functions_of(variable: Variable) -> Iterator[Variable]:
    """Functions of a column that need no constant."""
    low, high = variable.levels[[0, -1]]
    if len(variable.levels) < 4:
        return
    texts = {"log({})": 3.5} if variable.is_clear_of_zero else {}
    if low < 0 < high:
        texts["abs({})"] = 4.0
    if low >= 0 and high > 3:
        texts["log(1 + {})"] = 7.0
    if low >= 0 and high <= 1:
        texts["(1 - {})"] = 4.0
    if not np.any(variable.levels % 1) and np.any(variable.levels % 2) and not np.all(variable.levels % 2):
        texts["({} % 2)"] = 6.0
    if max(-low, high) < 7:
        texts |= {"sin({})": 6.0, "cos({})": 6.0}
    elif 20 < max(-low, high) <= 360:
        texts |= {"sin(radians({}))": 8.0, "cos(radians({}))": 8.0}
    if (centre := offset_of(variable)) is not None:
        texts[f"({{}} {'-' if centre > 0 else '+'} {abs(centre):.12g})"] = 0.5
    for text, cost in texts.items():
        values = np.asarray(parse(text.format("u")).evaluate({"u": variable.values}))
        yield Variable(text.format(variable.text), values, variable.columns, variable.cost + cost, is_function=cost > 1)


def offset_of(variable: Variable) -> float | None:
    """A round number just below a column such as a year, whose own powers could hardly be told apart."""
    low, span = variable.levels[0], np.ptp(variable.levels)
    unit = 10 ** np.floor(np.log10(span))
    return float(np.floor(low / unit) * unit) if np.abs(variable.levels).min() > 10 * span else None


def sums_of(variables: Sequence[Variable]) -> Iterator[Variable]:
    """Differences and sums of two columns that could be in the same unit."""
    for pair in combinations(variables, 2):
        small, large = sorted(pair, key=lambda variable: variable.values.mean())
        if 0.05 < np.ptp(small.levels) / np.ptp(large.levels) < 20:
            for sign, cost in ((-1, 1.0), (1, 3.0)):
                text = f"({large.text} {'+' if sign > 0 else '-'} {small.text})"
                values = large.values + sign * small.values
                if np.ptp(values) > 0:
                    yield Variable(text, values, large.columns | small.columns, large.cost + small.cost + cost)


def parts_of_base(text: str, columns: Mapping[str, Value], constants: Mapping[str, float]) -> list[Variable]:
    """The expressions within the base, such as ``T - 290``, as a missing term often holds one again."""
    parts: list[Variable] = []
    inner = sorted((each for each in inner_parts(text) if len(each) <= _LONGEST_PART), key=len)
    costs = dict.fromkeys(inner, 3.5) | {
        each: 6.0 for part in inner for each in _differences_of_powers(part, constants)
    }
    for part, cost in costs.items():
        expression = parse(part)
        values = np.asarray(expression.evaluate({**columns, **constants}), dtype=float)
        read = frozenset(name for name in expression.names if np.ndim(columns.get(name, 0.0)))
        if not (read and np.isfinite(values).all() and np.ptp(values) > 0):
            continue
        is_fixed = constants.keys().isdisjoint(expression.names)
        common = [power for power, cost in POWERS.items() if cost < 5 or not is_fixed]
        known = [np.power(columns[name], power) for name in read for power in common] + [each.values for each in parts]
        if not any(_is_alike(values, other, is_fixed) for other in known):
            parts.append(Variable(_as_atom(part), values, read, cost, is_fixed, is_function=part not in inner))
    return parts


def _differences_of_powers(text: str, constants: Collection[str]) -> list[str]:
    """Where the base has ``T - 290``, a term such as ``T^4 - 290^4`` vanishes in the same place."""
    match parse(text).root:
        case Call(Operation("-"), (Name() | Number(), Name() | Number()) as pair):
            if not any(name in constants for side in pair for name in side.names):
                (_, left), (_, right) = added_parts(text)
                return [f"{left}^{power} - {right}^{power}" for power in (2, 3, 4)]
    return []


def _is_alike(values: Array, other: Array, is_fixed: bool) -> bool:
    """Whether one is a multiple of the other. A shift by a fitted constant brings nothing new either."""
    a, b = (values, other) if is_fixed else (values - values.mean(), other - other.mean())
    return bool((a @ b) ** 2 > (1 - 1e-12) * (a @ a) * (b @ b))


def _as_atom(text: str) -> str:
    root = parse(text).root
    is_call = isinstance(root, Call) and root.operation.name in FUNCTIONS and text.startswith(root.operation.name)
    return text if is_call else f"({text})"
