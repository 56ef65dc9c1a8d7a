"""Arithmetic typed as text, read as data. Nothing here is ever executed as Python."""

import ast
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import special

from boostlab.names import unknown

MAX_LENGTH = 2000
MAX_DEPTH = 100
_TOO_DEEP = f"The formula is nested too deeply; the limit is {MAX_DEPTH} levels."

CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}


def _comparison(test: Callable[..., Any]) -> Callable[..., Any]:
    # A blank stays blank, where numpy would quietly answer False.
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _where(condition: Any, a: Any, b: Any) -> Any:
    return np.where(np.isnan(condition), np.nan, np.where(condition, a, b))


_UNARY = "sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh"
_UNARY += " arcsinh arccosh arctanh abs sign floor ceil round radians degrees"
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _UNARY.split()},
    **{name.replace("arc", "a"): (getattr(np, name), 1) for name in _UNARY.split() if name.startswith("arc")},
    **{name: (getattr(special, name), 1) for name in ("erf", "erfc", "gamma")},
    **dict.fromkeys(("min", "minimum"), (np.minimum, 2)),
    **dict.fromkeys(("max", "maximum"), (np.maximum, 2)),
    **dict.fromkeys(("atan2", "arctan2"), (np.arctan2, 2)),
    **dict.fromkeys(("pow", "power"), (np.power, 2)),
    "ln": (np.log, 1),
    "mod": (np.mod, 2),
    "hypot": (np.hypot, 2),
    "clip": (np.clip, 3),
    "where": (_where, 3),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda a: 1 - np.abs(np.sign(a)),
    ast.And: _comparison(np.logical_and),
    ast.Or: _comparison(np.logical_or),
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
}
_SYMBOLS = str.maketrans(
    {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "²": "**2", "³": "**3"}
    # As `and` and `or` these bind more loosely than comparisons, so `x > 0 & x < 1` means what it says.
    | {"&": " and ", "|": " or "}
)
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d²³](?:(?![²³])\w)*)")
_KEYWORDS = ("and", "or", "not")

Node = Callable[[Mapping[str, Any]], Any]


@dataclass(frozen=True)
class Expression:
    """A checked formula: the names it reads, and a function from their values to its own."""

    names: tuple[str, ...]
    root: Node

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):  # the caller reports blanks and infinities by row
            return self.root(values)


@lru_cache(maxsize=64)
def parse(text: str) -> Expression:
    """Check a formula.

    >>> expression = parse("2 * `T (K)`^2")
    >>> expression.names, float(expression.evaluate({"T (K)": 3.0}))
    (('T (K)',), 18.0)
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    if max(accumulate((letter == "(") - (letter == ")") for letter in text), default=0) > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    source, spelling = _with_plain_names(text)
    try:
        tree = ast.parse(source, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(
            f"Cannot read the formula {text!r}. Check its brackets, write products with *, "
            "and put names with spaces or signs in backticks, like `T (K)`."
        ) from None
    builder = _Builder(spelling)
    root = builder.build(tree.body, 0)
    return Expression(tuple(dict.fromkeys(builder.names)), root)


def _with_plain_names(text: str) -> tuple[str, dict[str, str]]:
    """Swap each name for a placeholder, so that columns such as `lambda` or `µ` survive Python's parser."""
    spelling: dict[str, str] = {}

    def swap(match: re.Match[str]) -> str:
        if match[2] in _KEYWORDS:
            return match[2]
        placeholder = f"n{len(spelling)}"
        spelling[placeholder] = match[1] or match[2]
        return f" {placeholder} "

    source = " ".join(_NAME.sub(swap, text).translate(_SYMBOLS).split())
    # Python would skip whatever follows a #, and fold look-alike characters.
    return (source if "#" not in source and source == unicodedata.normalize("NFKC", source) else ""), spelling


class _Builder:
    def __init__(self, spelling: dict[str, str]) -> None:
        self.spelling = spelling
        self.names: list[str] = []

    def build(self, node: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        match node:
            case ast.Constant(value=int() | float() as value):
                number = np.float64(str(value))  # as a float, 9**9**9 overflows at once
                return lambda values: number
            case ast.Name(id=placeholder) if placeholder in self.spelling:
                name = self.spelling[placeholder]
                self.names.append(name)
                return lambda values: values[name]
        function, operands = self._operation(node)
        parts = [self.build(operand, depth + 1) for operand in operands]
        return lambda values: function(*(part(values) for part in parts))

    def _operation(self, node: ast.expr) -> tuple[Callable[..., Any], list[ast.expr]]:
        match node:
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [left, right]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], [operand]
            case ast.BoolOp(op, operands):
                return lambda *parts: reduce(_OPERATORS[type(op)], parts), operands
            case ast.Compare(left, ops, rest) if all(type(op) in _OPERATORS for op in ops):
                tests = [_OPERATORS[type(op)] for op in ops]
                return lambda *v: reduce(np.multiply, (t(v[i], v[i + 1]) for i, t in enumerate(tests))), [left, *rest]
            case ast.Call(ast.Name(id=placeholder), arguments, []) if placeholder in self.spelling:
                return self._function(self.spelling[placeholder], len(arguments)), arguments
        kind = {ast.Attribute: "attributes (write sqrt, not np.sqrt)", ast.Subscript: "subscripts"}
        raise ValueError(
            f"A formula holds only numbers, columns, arithmetic, comparisons and the usual functions, "
            f"not {kind.get(type(getattr(node, 'func', node)), 'other code')}."
        )

    @staticmethod
    def _function(name: str, n_given: int) -> Callable[..., Any]:
        if name not in FUNCTIONS:
            raise unknown("function", name, FUNCTIONS)
        function, n_wanted = FUNCTIONS[name]
        if function in (np.minimum, np.maximum) and n_given >= n_wanted:
            return lambda *parts: reduce(function, parts)
        if n_given != n_wanted:
            raise ValueError(f"{name}() takes {n_wanted} argument(s) in a formula, not {n_given}.")
        return function
