"""Arithmetic typed as text, read as data. Nothing here is ever executed as Python."""

import ast
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np

from boostlab.formula.operations import COMPARISONS, OPERATORS, Operation, Value, chain, function_called
from boostlab.formula.tree import Call, Name, Node, Number, Values, evaluate

MAX_LENGTH = 2000
MAX_DEPTH = 100
_TOO_DEEP = f"The formula is nested too deeply; the limit is {MAX_DEPTH} levels."

CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}
_SYMBOLS = str.maketrans(
    {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "²": "**2", "³": "**3"}
    # As `and` and `or` these bind more loosely than comparisons, so `x > 0 & x < 1` means what it says.
    | {"&": " and ", "|": " or "}
)
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d²³](?:(?![²³])\w)*)")
_KEYWORDS = ("and", "or", "not")


@dataclass(frozen=True)
class Expression:
    """A checked formula: the names it reads, and its tree."""

    names: tuple[str, ...]
    root: Node

    def evaluate(self, values: Values) -> Value:
        with np.errstate(all="ignore"):  # the caller reports blanks and infinities by row
            return evaluate(self.root, values)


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
    root = _build(tree.body, spelling, 0)
    return Expression(root.names, root)


def quote(name: str) -> str:
    """`name` as a formula spells it.

    >>> quote("speed"), quote("T (K)")
    ('speed', '`T (K)`')
    """
    is_plain = _NAME.fullmatch(name) and name not in _KEYWORDS
    return name if is_plain else f"`{name}`"


def replace_names(text: str, replacements: Mapping[str, str]) -> str:
    """`text` with other text in place of some names. A function of the same name stays.

    >>> replace_names("gamma * gamma(x)", {"gamma": "2"})
    '2 * gamma(x)'
    """

    def swap(match: re.Match[str]) -> str:
        is_called = text[match.end() :].lstrip().startswith("(")
        return match[0] if is_called else replacements.get(match[1] or match[2], match[0])

    return _NAME.sub(swap, text)


def added_parts(text: str) -> list[tuple[str, str]]:
    """What a checked formula adds up: each part's sign and text.

    >>> added_parts("a*x^2 - (b + 1)/`T (K)`")
    [('+', 'a*x^2'), ('-', '(b + 1)/`T (K)`')]
    """
    source, spelling = _with_plain_names(text)
    node, parts = ast.parse(source, mode="eval").body, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        parts.append(("+" if isinstance(node.op, ast.Add) else "-", bracketed(_text(node.right, spelling))))
        node = node.left
    return [("+", bracketed(_text(node, spelling))), *reversed(parts)]


def inner_parts(text: str) -> list[str]:
    """Every operation within a checked formula, and each product without its first factor.

    >>> inner_parts("a * x / (y + 1)")
    ['a*x/(y + 1)', 'x/(y + 1)', 'a*x', 'x', 'y + 1']
    """
    source, spelling = _with_plain_names(text)
    nodes = [node for node in ast.walk(ast.parse(source, mode="eval")) if isinstance(node, ast.BinOp | ast.Call)]
    parts = (part for node in nodes for part in (node, _without_first_factor(node)))
    return list(dict.fromkeys(_text(part, spelling) for part in parts if part is not None))


def tidy(text: str) -> str:
    """A checked formula without needless brackets.

    >>> tidy("x / ((a * y) + 1)")
    'x/(a*y + 1)'
    """
    source, spelling = _with_plain_names(text)
    return _text(ast.parse(source, mode="eval").body, spelling)


def bracketed(text: str) -> str:
    """`text` in a form that can be multiplied.

    >>> bracketed("a*x"), bracketed("a + x")
    ('a*x', '(a + x)')
    """
    root = parse(text).root
    is_loose = isinstance(root, Call) and root.operation.name in ("+", "-", "compare", "and", "or", "not")
    return f"({text})" if is_loose else text


def _without_first_factor(node: ast.expr) -> ast.expr | None:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)):
        return None
    rest = _without_first_factor(node.left)
    if rest is None and isinstance(node.op, ast.Mult):
        return node.right
    return ast.BinOp(rest or ast.Constant(1), node.op, node.right)


def _text(node: ast.expr, spelling: dict[str, str]) -> str:
    source = ast.unparse(node).replace(" ** ", "^").replace(" * ", "*").replace(" / ", "/")
    return re.sub(r"\bn\d+\b", lambda match: quote(spelling[match[0]]), source)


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


def _build(node: ast.expr, spelling: dict[str, str], depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    match node:
        case ast.Constant(value=int() | float() as value):
            return Number(np.float64(str(value)))  # as a float, 9**9**9 overflows at once
        case ast.Name(id=placeholder) if placeholder in spelling:
            return Name(spelling[placeholder])
    operation, operands = _operation(node, spelling)
    return _call(operation, [_build(operand, spelling, depth + 1) for operand in operands])


def _call(operation: Operation, operands: list[Node]) -> Node:
    """A longer list than the operation takes, as in ``min(a, b, c)``, is halved, which keeps the tree shallow."""
    if len(operands) == len(operation.partials):
        return Call(operation, tuple(operands))
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    return Call(operation, (_call(operation, operands[:half]), _call(operation, operands[half:])))


def _operation(node: ast.expr, spelling: dict[str, str]) -> tuple[Operation, list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return OPERATORS[type(op)], [left, right]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return OPERATORS[type(op)], [operand]
        case ast.BoolOp(op, operands):
            return OPERATORS[type(op)], operands
        case ast.Compare(left, ops, rest) if all(type(op) in COMPARISONS for op in ops):
            return chain([COMPARISONS[type(op)] for op in ops]), [left, *rest]
        case ast.Call(ast.Name(id=placeholder), arguments, []) if placeholder in spelling:
            return function_called(spelling[placeholder], len(arguments)), arguments
    kind = {ast.Attribute: "attributes (write sqrt, not np.sqrt)", ast.Subscript: "subscripts"}
    raise ValueError(
        f"A formula holds only numbers, columns, arithmetic, comparisons and the usual functions, "
        f"not {kind.get(type(getattr(node, 'func', node)), 'other code')}."
    )
