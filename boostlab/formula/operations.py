"""The operators and functions that a formula may use, each with its exact partial derivatives."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
from scipy import special

from boostlab.aliases import Array
from boostlab.names import unknown

Value: TypeAlias = Array | float
Function: TypeAlias = Callable[..., Value]


@dataclass(frozen=True)
class Operation:
    """A function. Each partial derivative takes the function's value, then its arguments. None marks a step."""

    name: str
    function: Function
    partials: tuple[Function | None, ...]


def _comparison(test: Function) -> Function:
    # A blank stays blank, where numpy would quietly answer False.
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _where(condition: Value, a: Value, b: Value) -> Value:
    return np.where(np.isnan(condition), np.nan, np.where(condition, a, b))


def _table(*operations: Operation) -> dict[str, Operation]:
    return {operation.name: operation for operation in operations}


_SLOPES: dict[str, Function | None] = {
    "sqrt": lambda f, x: 0.5 / f,
    "cbrt": lambda f, x: 1 / (3 * f * f),
    "exp": lambda f, x: f,
    "expm1": lambda f, x: np.exp(x),
    "log": lambda f, x: 1 / x,
    "log2": lambda f, x: 1 / (x * np.log(2)),
    "log10": lambda f, x: 1 / (x * np.log(10)),
    "log1p": lambda f, x: 1 / (1 + x),
    "sin": lambda f, x: np.cos(x),
    "cos": lambda f, x: -np.sin(x),
    "tan": lambda f, x: 1 + f * f,
    "arcsin": lambda f, x: 1 / np.sqrt(1 - x * x),
    "arccos": lambda f, x: -1 / np.sqrt(1 - x * x),
    "arctan": lambda f, x: 1 / (1 + x * x),
    "sinh": lambda f, x: np.cosh(x),
    "cosh": lambda f, x: np.sinh(x),
    "tanh": lambda f, x: 1 - f * f,
    "arcsinh": lambda f, x: 1 / np.hypot(x, 1),
    "arccosh": lambda f, x: 1 / np.sqrt(x * x - 1),
    "arctanh": lambda f, x: 1 / (1 - x * x),
    "abs": lambda f, x: np.sign(x),
    "radians": lambda f, x: np.pi / 180,
    "degrees": lambda f, x: 180 / np.pi,
    **dict.fromkeys(("sign", "floor", "ceil", "round")),
}
_NAMED = _table(
    *(Operation(name, getattr(np, name), (slope,)) for name, slope in _SLOPES.items()),
    Operation("erf", special.erf, (lambda f, x: 2 / np.sqrt(np.pi) * np.exp(-x * x),)),
    Operation("erfc", special.erfc, (lambda f, x: -2 / np.sqrt(np.pi) * np.exp(-x * x),)),
    Operation("expit", special.expit, (lambda f, x: f * special.expit(-x),)),
    Operation("logit", special.logit, (lambda f, x: 1 / (x * (1 - x)),)),
    Operation("gamma", special.gamma, (lambda f, x: f * special.digamma(x),)),
    Operation("min", np.minimum, (lambda f, a, b: 1.0 * (a <= b), lambda f, a, b: 1.0 * (a > b))),
    Operation("max", np.maximum, (lambda f, a, b: 1.0 * (a >= b), lambda f, a, b: 1.0 * (a < b))),
    Operation("atan2", np.arctan2, (lambda f, a, b: b / (a * a + b * b), lambda f, a, b: -a / (a * a + b * b))),
    Operation("pow", np.power, (lambda f, a, b: b * np.power(a, b - 1), lambda f, a, b: f * np.log(np.abs(a)))),
    Operation("mod", np.mod, (lambda f, a, b: 1.0, lambda f, a, b: -np.floor_divide(a, b))),
    Operation("hypot", np.hypot, (lambda f, a, b: a / f, lambda f, a, b: b / f)),
    Operation(
        "clip",
        np.clip,
        (
            lambda f, x, low, high: 1.0 * (f == x),
            lambda f, x, low, high: 1.0 * ((x < low) & (low < high)),
            lambda f, x, low, high: 1.0 * ((x > high) | (low >= high)),
        ),
    ),
    Operation(
        "where", _where, (None, lambda f, test, a, b: 1.0 * (test != 0), lambda f, test, a, b: 1.0 * (test == 0))
    ),
)
_SYNONYMS = {"minimum": "min", "maximum": "max", "arctan2": "atan2", "power": "pow", "ln": "log"}
_SYNONYMS |= {name.replace("arc", "a"): name for name in _SLOPES if name.startswith("arc")}
FUNCTIONS = _NAMED | {synonym: _NAMED[name] for synonym, name in _SYNONYMS.items()}

OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: Operation("+", np.add, (lambda f, a, b: 1.0, lambda f, a, b: 1.0)),
    ast.Sub: Operation("-", np.subtract, (lambda f, a, b: 1.0, lambda f, a, b: -1.0)),
    ast.Mult: Operation("*", np.multiply, (lambda f, a, b: b, lambda f, a, b: a)),
    ast.Div: Operation("/", np.divide, (lambda f, a, b: np.divide(1, b), lambda f, a, b: -f / b)),
    ast.FloorDiv: Operation("//", np.floor_divide, (None, None)),
    ast.Mod: _NAMED["mod"],
    ast.Pow: _NAMED["pow"],
    ast.USub: Operation("negative", np.negative, (lambda f, a: -1.0,)),
    ast.UAdd: Operation("positive", np.positive, (lambda f, a: 1.0,)),
    ast.Not: Operation("not", lambda a: 1 - np.abs(np.sign(a)), (None,)),
    ast.And: Operation("and", _comparison(np.logical_and), (None, None)),
    ast.Or: Operation("or", _comparison(np.logical_or), (None, None)),
}
COMPARISONS: dict[type[ast.AST], Function] = {
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
}


def chain(tests: Sequence[Function]) -> Operation:
    """Comparisons in a row, as in ``0 < x <= 1``."""

    def all_hold(*values: Value) -> Value:
        return reduce(np.multiply, (test(values[i], values[i + 1]) for i, test in enumerate(tests)))

    return Operation("compare", all_hold, (None,) * (len(tests) + 1))


def function_called(name: str, n_given: int) -> Operation:
    """The function `name`, if it takes so many arguments. `min` and `max` take two or more."""
    if name not in FUNCTIONS:
        raise unknown("function", name, FUNCTIONS)
    operation = FUNCTIONS[name]
    n_wanted = len(operation.partials)
    if n_given != n_wanted and not (operation.name in ("min", "max") and n_given > n_wanted):
        raise ValueError(f"{name}() takes {n_wanted} argument(s) in a formula, not {n_given}.")
    return operation
