"""Inputs that give the target away: a copy of it, its mean by group, or two columns that add or multiply up to it."""

from collections.abc import Iterator, Mapping

import numpy as np

from boostlab.aliases import Array, ColumnName

MOST_ROWS = 2000
PAIR_ROWS, PAIR_COLUMNS = 40, 150
EXACT = 0.005  # of what the base misses: room for rounding in a file


def copies(columns: Mapping[ColumnName, Array], y: Array, base: Array) -> list[ColumnName]:
    """The columns that tell y almost exactly: in any units, rounded, graded, recoded or with a little noise.

    An honest input can do that too, as a speed tells a force. But then the base follows it as well, or helps among rows
    that are close in it. Among rows that are close in a copy, the base only adds error.
    """
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]  # ties must not keep the table's order
    y, miss = y[rows], (y - base)[rows]
    base_is_flat = _roughness(base[rows]) < 0.1 * _roughness(y)
    found, by_y = [], np.argsort(y, kind="stable")
    for name, column in columns.items():
        values = column[rows]
        known = np.flatnonzero(~np.isnan(values))
        if len(known) < max(20, len(y) / 2):
            continue
        order = known[np.argsort(values[known], kind="stable")]
        left = _roughness(y[order])
        is_close = left < 0.3 * min(_roughness(miss), _roughness(y))
        is_copy = left < 0.7 * _roughness(miss[order]) or (
            is_close and base_is_flat and _is_same(values[known], y[known])
        )
        if (is_close and is_copy) or _is_grading(values[by_y], y[by_y]):
            found.append(name)
    return found


def _is_grading(values: Array, y: Array) -> bool:
    """Whether the values, in the order of y, cut it into bands that touch. A real effect leaves overlaps or gaps."""
    cuts = np.flatnonzero(values[1:] != values[:-1])
    if not 0 < len(cuts) < min(20, len(y) / 10) or len(np.unique(values)) <= len(cuts):
        return False
    distinct = np.unique(y)
    if np.diff(np.r_[0, cuts, len(y)]).max() > len(y) - 10 or len(distinct) <= 2 * len(cuts) + 2:
        return False
    steps, at = np.diff(distinct), np.searchsorted(distinct, y[cuts])
    return all(i < len(steps) and steps[i] < 12 * np.median(steps[max(0, i - 8) : i + 9]) for i in at)


def group_means(columns: Mapping[ColumnName, Array], y: Array) -> list[ColumnName]:
    """The columns whose value is the mean of y over the rows that share it, in many small groups."""
    found = []
    for name, values in columns.items():
        if abs(values.mean() - y.mean()) < EXACT * y.std():
            distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            is_mean = np.abs(np.bincount(codes, y) / counts - distinct).max() < 2 * EXACT * y.std()
            if is_mean and len(distinct) >= max(10, len(y) / 50):
                found.append(name)
    return found


def _roughness(values: Array) -> float:
    return float(np.abs(np.diff(values)).mean())


def _is_same(values: Array, y: Array) -> bool:
    """Where the base cannot tell a copy from a law: whether the values are y, nearly, or in other units, exactly."""
    if np.abs(values - y).mean() < 0.1 * np.abs(y - y.mean()).mean():
        return True
    with np.errstate(all="ignore"):
        return any(abs(np.corrcoef(values, each)[0, 1]) > 1 - 1e-6 for each in (y, np.log(y)))


def exact_pair(columns: Mapping[ColumnName, Array], y: Array, base: Array) -> tuple[list[ColumnName], str] | None:
    """Columns such as the base's error, or the parts of a total, and the formula that gives y from them."""
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    names = [name for name, values in columns.items() if not np.allclose(values, base, atol=0)][:PAIR_COLUMNS]
    values = np.array([base[rows], *(columns[name][rows] for name in names)])
    words = ["the base", *map(repr, names)]
    with np.errstate(all="ignore"):
        for scale, signs in ((np.positive, "+−"), (np.log, "×÷")):
            for i, j, sign in _exact_sums(scale(values), scale(y[rows])):
                used = [names[k - 1] for k in sorted((i, j)) if k]
                return used, f"{words[i]} {signs[sign < 0]} {words[j]}"
    return None


def _exact_sums(values: Array, y: Array) -> Iterator[tuple[int, int, int]]:
    """Each (i, j, sign) for which y is ``values[i] + sign * values[j]`` in nearly every row."""
    usable = np.isfinite(y - values[0])
    if usable.sum() < max(20, len(y) / 2) or not np.ptp(y[usable]):
        return
    values, y = values[:, usable], y[usable]
    tolerance = EXACT * np.std(y - values[0])
    varies = np.std(np.nan_to_num(values, posinf=0, neginf=0), axis=1) > tolerance
    head = values[:, :PAIR_ROWS]
    for sign in (1, -1):
        gaps = np.abs(head[:, None] + sign * head[None] - y[:PAIR_ROWS])
        for i, j in np.argwhere(((gaps < tolerance).mean(axis=2) > 0.7) & varies[:, None] & varies):
            exact = np.abs(values[i] + sign * values[j] - y) < tolerance
            alone = max(np.mean(np.abs(values[k] - y) < tolerance) for k in (i, j))  # rare counts are mostly 0 + 0
            if i != j and 1 - exact.mean() < 0.1 * (1 - alone):
                yield i, j, sign
