"""A formula as a tree: its value, its exact derivatives, and which constants enter it linearly."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from typing import TypeAlias

import numpy as np

from boostlab.formula.operations import Operation, Value

Values: TypeAlias = Mapping[str, Value]
Slopes: TypeAlias = dict[str, Value]


@dataclass(frozen=True, eq=False)
class Number:
    """A number, or a part of the formula that is already worked out for each row."""

    value: Value
    names = ()


@dataclass(frozen=True, eq=False)
class Name:
    name: str

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True, eq=False)
class Call:
    operation: Operation
    operands: tuple["Node", ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names under this node, in the order of the text."""
        return tuple(dict.fromkeys(name for operand in self.operands for name in operand.names))


Node: TypeAlias = Number | Name | Call


def evaluate(node: Node, values: Values) -> Value:
    if isinstance(node, Call):
        return node.operation.function(*[evaluate(operand, values) for operand in node.operands])
    return node.value if isinstance(node, Number) else values[node.name]


def substitute(node: Node, values: Values) -> Node:
    """The tree with every part that depends on `values` alone worked out."""
    if all(name in values for name in node.names):
        return Number(evaluate(node, values))
    if isinstance(node, Call):
        return Call(node.operation, tuple(substitute(operand, values) for operand in node.operands))
    return node


def absorbing_product(a: Value, b: Value) -> Value:
    """A product in which zero beats infinity and blank, as for the branch that `where` did not take."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def differentiate(
    node: Node, values: Values, wanted: Collection[str], times: Callable[[Value, Value], Value] = mul
) -> tuple[Value, Slopes]:
    """The value, and its derivative by each of the `wanted` names that it depends on smoothly."""
    if isinstance(node, Number):
        return node.value, {}
    if isinstance(node, Name):
        return values[node.name], {node.name: 1.0} if node.name in wanted else {}
    parts = [differentiate(operand, values, wanted, times) for operand in node.operands]
    arguments = [argument for argument, _ in parts]
    value = node.operation.function(*arguments)
    slopes: Slopes = {}
    for partial, (_, inner) in zip(node.operation.partials, parts, strict=True):
        if inner and partial is not None:
            outer = partial(value, *arguments)
            for name, slope in inner.items():
                slopes[name] = slopes[name] + times(outer, slope) if name in slopes else times(outer, slope)
    return value, slopes


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for operand in node.operands:
            yield from walk(operand)


def summands(node: Node, sign: float = 1.0) -> list[tuple[float, Node]]:
    """The parts that are added up, each with its sign."""
    match node:
        case Call(Operation("+" | "-" as symbol), (left, right)):
            return summands(left, sign) + summands(right, sign if symbol == "+" else -sign)
        case Call(Operation("negative"), (operand,)):
            return summands(operand, -sign)
    return [(sign, node)]


def factors(node: Node, power: float = 1.0) -> list[tuple[float, Node]]:
    """The parts that are multiplied together, each with its power: 1, or -1 for a divisor."""
    match node:
        case Call(Operation("*" | "/" as symbol), (left, right)):
            return factors(left, power) + factors(right, power if symbol == "*" else -power)
    return [(power, node)]


def names_in_steps(root: Node) -> set[str]:
    """The names under a comparison or a rounding, whose effect no derivative shows."""
    calls = (node for node in walk(root) if isinstance(node, Call))
    pairs = (pair for call in calls for pair in zip(call.operation.partials, call.operands, strict=True))
    return {name for partial, operand in pairs if partial is None for name in operand.names}


def linear_names(root: Node, constants: Sequence[str]) -> list[str]:
    """A large set of constants in which, taken together, the formula is linear."""
    alone = [name for name in constants if _degree(root, {name}) == 1]
    if _degree(root, set(alone)) <= 1:
        return alone
    return max((_grow_linear(root, [*alone[i:], *alone[:i]]) for i in range(len(alone))), key=len)


def _grow_linear(root: Node, names: list[str]) -> list[str]:
    kept: list[str] = []
    for name in names:
        if _degree(root, {*kept, name}) == 1:
            kept.append(name)
    return kept


def _degree(node: Node, names: set[str]) -> int:
    """0 if the node is free of `names`, 1 if it is linear in them, and more otherwise."""
    if names.isdisjoint(node.names):
        return 0
    if not isinstance(node, Call):
        return 1
    degrees = [_degree(operand, names) for operand in node.operands]
    match node.operation.name:
        case "+" | "-" | "negative" | "positive":
            return max(degrees)
        case "*":
            return sum(degrees)
        case "/" if not degrees[1]:
            return degrees[0]
        case "where" if not degrees[0]:
            return max(degrees)
    return 2
