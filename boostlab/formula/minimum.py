"""The search for the lowest minimum: many starts screened at once, and descents from the most promising."""

from dataclasses import replace

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.curve import Curve, Point
from boostlab.formula.descent import descend
from boostlab.formula.starts import draw_starts
from boostlab.formula.symmetry import blocks, nearest_twin

SAMPLE_ROWS = 400
_MAX_ROUNDS = 90
_ATTEMPTS = 4
_SAME = 1e-4  # rough descents whose costs agree this well have found one minimum


def lowest_minimum(curve: Curve, start: Array) -> Point:
    """The best fit that can be found. `start` is blank (NaN) where none is given, and wins a tie."""
    guess = np.clip(np.nan_to_num(start, nan=1.0), curve.constants.low, curve.constants.high)
    if not len(curve.constants.nonlinear):
        return curve.project(guess)
    rng = np.random.default_rng(0)  # the same rows always give the same constants
    sample = _sample(curve, rng)
    own = descend(sample, guess)
    found = [own]
    for _ in range(_ATTEMPTS):  # a constant that runs off often means that the true minimum has not been seen
        found = _explore(curve, sample, found, rng)
        rivals = [found[0]] if sample is curve else _distinct(found)[:3]
        best = min((polish(curve, point.values) for point in rivals), key=lambda point: point.cost)
        if best.converged:
            break
    if own is not found[0] and np.isfinite(start).any() and own.cost < 1.5 * found[0].cost:
        honoured = polish(curve, own.values)
        if honoured.converged and curve.is_as_good(honoured, best):
            best = honoured
    return nearest_twin(curve, best, start) if best.cost < np.inf else best


def polish(curve: Curve, start: Array) -> Point:
    """The minimum below `start`, to full precision."""
    max_steps = 600 if len(curve.y) <= 10 * SAMPLE_ROWS else 100
    point = descend(curve, start, 1e-14, max_steps)
    if len(curve.constants.in_steps) and point.cost < np.inf:
        point = descend(curve, place_steps(curve, point.values), 1e-14, max_steps)
    return point


def place_steps(curve: Curve, values: Array) -> Array:
    """Move each threshold to the middle of its best gap between rows, on ever finer grids, as it has no derivative."""
    draws = draw_starts(curve, curve.y, {}, 64, np.random.default_rng(0))
    for i in curve.constants.in_steps:
        width = np.subtract(*np.quantile(draws[:, i], [0.75, 0.25])) / 8
        for _ in range(int(np.log(len(curve.y)) / np.log(5)) + 1):
            grid = np.tile(values, (17, 1))
            grid[:, i] += width * np.linspace(-1, 1, 17)
            grid[:, i] = np.clip(grid[:, i], curve.constants.low[i], curve.constants.high[i])
            costs = np.concatenate(
                [curve.screen(part) for part in np.array_split(grid, min(17, 1 + len(curve.y) // 50_000))]
            )
            ties = np.flatnonzero(costs <= costs.min() * (1 + 1e-12))
            values, width = grid[ties[len(ties) // 2]], width / 5
    return values


def _sample(curve: Curve, rng: np.random.Generator) -> Curve:
    """Some rows, weighted to stand for all. Those far from the median are likelier, so a narrow peak is not lost."""
    rows, chance = telling_rows((curve.y - np.median(curve.y)) * curve.root_weight, SAMPLE_ROWS, rng)
    if len(rows) == len(curve.y):
        return curve
    sample = curve.take(rows)
    return replace(sample, root_weight=sample.root_weight / np.sqrt(chance))


def telling_rows(distance: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About `count` rows, likelier where `distance` is large, and the chance that each had."""
    if len(distance) <= 1.5 * count:
        return np.arange(len(distance)), np.ones(len(distance))
    share = 1 + np.nan_to_num(distance**2 / np.mean(distance**2))
    chance = np.minimum(share * count / share.sum(), 1.0)
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows, chance[rows]


def _explore(curve: Curve, sample: Curve, found: list[Point], rng: np.random.Generator) -> list[Point]:
    """More minima, with the best first.

    A round draws all constants afresh, or those of one term of the current point. When no term improves that point, a
    fresh one takes its place. The search ends when several rounds in a row have not beaten the best.
    """
    n_nonlinear = len(curve.constants.nonlinear)
    groups = [curve.constants.nonlinear, *blocks(curve)]
    current, stale, idle = found[0], 0, 0
    for turn in range(_MAX_ROUNDS):
        group = turn % len(groups)
        draws = _redraw(curve, current if turn else None, groups[group], 64 * min(n_nonlinear, 4), rng)
        floor = 0.0 if turn // len(groups) % 2 else -np.inf  # terms that cancel can mimic any shape, and so mislead
        points = [descend(sample, start) for start in _promising(sample, draws, floor, min(1 + n_nonlinear, 3))]
        lowest = min(points, key=lambda point: point.cost, default=current)
        if _beats(lowest, current, sample) or (group == 0 and stale >= len(groups) - 1):
            current, stale = lowest, 0
        else:
            stale += 1
        found, idle = ([lowest, *found, *points], 0) if _beats(lowest, found[0], sample) else (found + points, idle + 1)
        if found[0].cost <= sample.rounding or _is_settled(found, idle, idle > turn, n_nonlinear, len(groups)):
            break
    return found


def _beats(point: Point, other: Point, sample: Curve) -> bool:
    return point.cost < other.cost * (1 - _SAME) - sample.rounding


def _is_settled(found: list[Point], idle: int, start_is_best: bool, n_nonlinear: int, n_groups: int) -> bool:
    """Sooner if nearly every descent ends in the same place, as there is then no sign of another minimum."""
    hits = sum(point.cost <= found[0].cost * (1 + _SAME) and point.cost < np.inf for point in found)
    if hits >= max(3, 0.75 * len(found)) and idle >= n_groups * (n_nonlinear > 1):
        return True
    patience = max(2 * n_groups, 2 * n_nonlinear)
    return idle >= patience * (1 if start_is_best and hits > 1 else 3)


def _redraw(curve: Curve, best: Point | None, redrawn: Array, count: int, rng: np.random.Generator) -> Array:
    if best is None or best.cost == np.inf:
        return draw_starts(curve, curve.y, {}, count, rng)
    kept = {curve.constants.names[i]: best.values[i] for i in np.setdiff1d(curve.constants.nonlinear, redrawn)}
    signal = curve.y - curve.predict(best.values) if kept or rng.random() < 0.5 else curve.y
    return draw_starts(curve, np.nan_to_num(signal), kept, count, rng)


def _promising(sample: Curve, draws: Array, floor: float, count: int) -> list[Array]:
    """The best of each of several lots, which shrink. The best few of all would mostly lead to one minimum."""
    costs = sample.screen(draws, floor)
    lots = np.split(np.arange(len(draws)), [len(draws) * (4**k - 1) // 4**k for k in range(1, count)])
    winners = [lot[costs[lot].argmin()] for lot in lots]
    return [draws[i] for i in winners if costs[i] < np.inf]


def _distinct(found: list[Point]) -> list[Point]:
    """The minima that are close enough on a sample for all rows to rank them otherwise."""
    kept = found[:1]
    for point in sorted(found, key=lambda point: point.cost):
        if kept[-1].cost * (1 + 10 * _SAME) < point.cost < 1.1 * kept[0].cost:
            kept.append(point)
    return kept
