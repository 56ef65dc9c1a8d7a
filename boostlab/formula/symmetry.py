"""Constants that give the same curve: a width's sign, a phase's turns, or two like terms in either order."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.curve import Curve, Point
from boostlab.formula.tree import Call, Name, summands, walk

_MAX_MOVES = 20


def blocks(curve: Curve) -> list[Array]:
    """The nonlinear constants of each term of a sum, where they are not all of them."""
    names = curve.constants.names
    nonlinear = {names[i] for i in curve.constants.nonlinear}
    terms = (term for node in walk(curve.root) if len(parts := summands(node)) > 1 for _, term in parts)
    calls = (term for term in terms if isinstance(term, Call) and not nonlinear.issuperset(term.names))
    found = dict.fromkeys(tuple(names.index(name) for name in term.names if name in nonlinear) for term in calls)
    largest = [block for block in found if 0 < len(block) < len(nonlinear)]
    return [np.array(block) for block in largest if not any(set(block) < set(other) for other in largest)]


def nearest_twin(curve: Curve, point: Point, start: Array) -> Point:
    """Of the points that fit equally, the nearest to `start`. Where that is blank, constants are positive and rise."""
    wanted = np.nan_to_num(start, nan=1.0) * (1 + 1e-4 * np.arange(len(start)))
    for _ in range(_MAX_MOVES):
        moves = [values for values in _moves(curve, point.values, wanted) if curve.constants.allow(values)]
        twins = [twin for twin in map(curve.project, moves) if curve.is_as_good(twin, point)]
        if not twins:
            break
        nearest = min([point, *twins], key=lambda each: round(_distance(curve, each.values, wanted), 12))
        if nearest is point:
            break
        point = replace(nearest, converged=point.converged)
    return point


def _distance(curve: Curve, values: Array, wanted: Array) -> float:
    """Signs count for more than sizes."""
    is_phase = np.isin(np.arange(len(values)), _phases(curve))
    ratios = np.log(np.abs(values[~is_phase]) + 1e-300) - np.log(np.abs(wanted[~is_phase]) + 1e-300)
    flipped = np.count_nonzero((values * wanted < 0) & ~is_phase)
    sizes = np.sum(ratios[wanted[~is_phase] != 0] ** 2) + np.sum(np.abs(values - wanted)[is_phase])
    return float(flipped + np.log1p(sizes) / 100)


def _phases(curve: Curve) -> list[int]:
    """The constants that are added to an angle."""
    waves = (node for node in walk(curve.root) if isinstance(node, Call) and node.operation.name in ("sin", "cos"))
    added = {part.name for wave in waves for _, part in summands(wave.operands[0]) if isinstance(part, Name)}
    return [i for i, name in enumerate(curve.constants.names) if name in added]


def _moves(curve: Curve, values: Array, wanted: Array) -> Iterator[Array]:
    nonlinear, terms = curve.constants.nonlinear, blocks(curve)
    singles = [np.array([i]) for i in nonlinear]
    for block in [*singles, *(term for term in [*terms, nonlinear] if len(term) > 1)]:
        if (values[block] * wanted[block] < 0).any():
            yield _with(values, block, -values[block])
    for first, second in combinations(terms or singles[:4], 2):
        if len(first) == len(second):
            yield _with(values, np.r_[first, second], values[np.r_[second, first]])
    for i in _phases(curve):
        nearest = values[i] - 2 * np.pi * np.round((values[i] - wanted[i]) / (2 * np.pi))
        for phase in (nearest, nearest - np.copysign(np.pi, nearest - wanted[i])):
            yield _with(values, np.array([i]), phase)


def _with(values: Array, which: Array, new: Array) -> Array:
    changed = values.copy()
    changed[which] = new
    return changed
