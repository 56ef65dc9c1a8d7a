"""Handing seeds to estimators that have none of their own."""

from typing import TypeVar

from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from boostlab.aliases import Seed

E = TypeVar("E", bound=BaseEstimator)


def draw_seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def unset_seeds(estimator: BaseEstimator) -> list[str]:
    return [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]


def seeded_copy(estimator: E, seed: int, names: list[str] | None = None) -> E:
    """An unfitted copy in which every part that has no seed of its own gets one."""
    copy = clone(estimator)
    names = unset_seeds(copy) if names is None else names
    return copy.set_params(**{name: (seed + i) % 2**31 for i, name in enumerate(names)}) if names else copy
