"""A tree's settings, checked and worked out for one table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from boostlab.options import check_number

Monotone: TypeAlias = Mapping[int | str, int] | Sequence[int] | None


@dataclass(frozen=True)
class Limits:
    """What holds a growing tree back."""

    max_depth: int
    min_rows: int
    max_features: int
    l2: float
    signs: np.ndarray | None


def count_features(setting: float | str | None, n_features: int) -> int:
    if setting is None:
        return n_features
    if setting in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_features) if setting == "sqrt" else math.log2(n_features)))
    if isinstance(setting, int | np.integer):
        check_number("max_features", setting, whole=True, at_least=1)
        return min(int(setting), n_features)
    check_number('max_features, if not a count, "sqrt", "log2" or None,', setting, above=0, at_most=1)
    return max(1, int(setting * n_features))


def read_monotone(monotone: Monotone, n_features: int, names: Sequence[str]) -> np.ndarray | None:
    """Each column's direction, or None if none has one."""
    if monotone is None:
        return None
    signs = np.zeros(n_features)
    if not isinstance(monotone, Mapping) and np.shape(monotone) != signs.shape:
        raise ValueError(
            f"monotone must be a dict such as {{0: 1}}, or hold a direction for each of the {len(signs)} columns, "
            f"not {monotone!r}."
        )
    positions: dict[int | str, int] = {name: j for j, name in enumerate(names)}
    for column, sign in monotone.items() if isinstance(monotone, Mapping) else enumerate(monotone):
        position = positions.get(column, column)
        if not isinstance(position, int | np.integer) or not 0 <= position < len(signs):
            raise ValueError(f"monotone names column {column!r}. Use a name in X, or a position below {len(signs)}.")
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone gives {sign!r} for column {column!r}. Use 1 to rise, -1 to fall, or 0.")
        signs[position] = sign
    return signs if signs.any() else None
