"""Where each column that a learner sees came from, and how to state its values in the user's names and units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import preprocessing
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from boostlab.aliases import ColumnName

LEVELS_NAMED = 3
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_RISING = (
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
)


@dataclass(frozen=True)
class Feature:
    """One column of numbers, as a learner sees it.

    >>> Feature("mass", (0,)).scaled(centre=10, size=2).sides(0.5)
    ('mass ≤ 11', 'mass > 11')
    """

    name: str
    sources: tuple[int, ...]  # the positions in X of the columns from which it was made
    kind: str = "number"  # or date, hour, weekday, time of year, indicator, category, or label: hidden, and always 0
    centre: float = 0.0  # in the user's units its value is centre + size * the learner's number
    size: float = 1.0
    levels: Mapping[str, float] = field(default_factory=dict)  # the value that stands for each category
    rises: bool = True  # whether it never falls as its one source rises, so that it can carry a monotone constraint

    def scaled(self, centre: float, size: float) -> "Feature":
        """This feature, less `centre` and over `size`."""
        return replace(self, centre=self.centre + self.size * centre, size=self.size * size)

    def indicator(self, level: str) -> "Feature":
        return Feature(f"{self.name} is {level}", self.sources, "indicator", levels={level: 1}, rises=False)

    def sides(self, threshold: float) -> tuple[str, str]:
        """In words, the rows at or below a tree's `threshold`, and those above it."""
        if np.isinf(threshold):
            return f"{self.name} is not blank", f"{self.name} is blank"
        value = self.centre + self.size * threshold
        if self.kind == "indicator":
            (level,) = self.levels
            return f"{self.name.removesuffix(level)}not {level}", self.name
        if self.kind == "category":
            ranked = sorted(self.levels, key=self.levels.__getitem__)
            n_below = sum(each <= value for each in self.levels.values())
            return f"{self.name} is {_listed(ranked[:n_below])}", f"{self.name} is {_listed(ranked[n_below:])}"
        if self.kind == "weekday":
            name, n_below = self.name.removesuffix(" (weekday)"), int(value) + 1
            return f"{name} is {_days(WEEKDAYS[:n_below])}", f"{name} is {_days(WEEKDAYS[n_below:])}"
        shown = _value_text(value, self.kind)
        return f"{self.name} ≤ {shown}", f"{self.name} > {shown}"


@runtime_checkable
class Deriving(Protocol):
    """A fitted transformer that describes its own outputs."""

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]: ...


def trace(steps: Iterable[BaseEstimator], columns: Iterable[ColumnName], n_outputs: int = 0) -> list[Feature]:
    """What the fitted `steps` make, in turn, of a table with these `columns`.

    If a step cannot name its outputs, there are `n_outputs` features, each made from every column.

    >>> from boostlab.features import make_transform
    >>> X = pd.DataFrame({"v": [1.0, 2.0], "kind": ["a", "b"]})
    >>> [(each.name, each.sources) for each in trace([make_transform("polynomial").fit(X)], X.columns)]
    [('v', (0,)), ('v^2', (0,)), ('kind is a', (1,)), ('kind is b', (1,))]
    """
    names = (name if isinstance(name, str) else f"column {name}" for name in columns)
    return derive(steps, [Feature(name, (j,)) for j, name in enumerate(names)], n_outputs)


def derive(steps: Iterable[BaseEstimator], inputs: Sequence[Feature], n_outputs: int = 0) -> list[Feature]:
    """`trace`, from columns that are features already."""
    try:
        return _through(steps, inputs)
    except _Unnamed:
        return [_mixed(f"feature {j}", inputs) for j in range(n_outputs)]


def names_out(step: Deriving, columns: ArrayLike) -> np.ndarray:
    """A step's `get_feature_names_out`."""
    return np.array([each.name for each in trace([step], pd.Index(columns))], dtype=object)


class _Unnamed(Exception):
    """A transformer does not say what its outputs are."""


def _through(steps: Iterable[BaseEstimator], inputs: Sequence[Feature]) -> list[Feature]:
    for step in steps:
        inputs = _outputs(step, inputs)
    return list(inputs)


def _outputs(step: BaseEstimator, inputs: Sequence[Feature]) -> Sequence[Feature]:
    if step is None or isinstance(step, str):
        return [] if step == "drop" else inputs
    if isinstance(step, Deriving):
        return step.derive(inputs)
    if isinstance(step, Pipeline):
        return _through((part for _, part in step.steps), inputs)
    if isinstance(step, FeatureUnion):
        return [each for _, part in step.transformer_list for each in _outputs(part, inputs)]
    if isinstance(step, preprocessing.StandardScaler):
        centres = step.mean_ if step.with_mean else np.zeros(len(inputs))
        return list(map(Feature.scaled, inputs, centres, step.scale_ if step.with_std else np.ones(len(inputs))))
    if isinstance(step, _RISING):
        return [Feature(f"{each.name} (transformed)", each.sources, rises=each.rises) for each in inputs]
    if isinstance(step, preprocessing.PolynomialFeatures):
        return [_product(inputs, powers) for powers in step.powers_]
    if isinstance(step, preprocessing.SplineTransformer):
        n_each = step.n_features_out_ // len(inputs)
        return [_mixed(f"{each.name}, spline {k + 1}", [each]) for each in inputs for k in range(n_each)]
    return _by_name(step, inputs)


def _product(inputs: Sequence[Feature], powers: np.ndarray) -> Feature:
    factors = [(each, power) for each, power in zip(inputs, powers, strict=True) if power]
    if powers.sum() == 1:
        return factors[0][0]
    name = " × ".join(each.name if power == 1 else f"{each.name}^{power}" for each, power in factors)
    return _mixed(name or "1", [each for each, _ in factors])


def _by_name(step: BaseEstimator, inputs: Sequence[Feature]) -> list[Feature]:
    """Outputs of any other transformer. scikit-learn names one made from a single column ``part__column_detail``."""
    try:
        names = step.get_feature_names_out()
    except (AttributeError, ValueError):
        raise _Unnamed from None
    names_in = getattr(step, "feature_names_in_", [f"x{j}" for j in range(len(inputs))])
    known = dict(zip(names_in, inputs, strict=True))
    outputs = []
    for name in names:
        stem = name if name in known else name.rpartition("__")[2]
        while stem and stem not in known:
            stem = stem.rpartition("_")[0]
        outputs.append(_mixed(name, [known[stem]] if stem else inputs))
    return outputs


def _mixed(name: str, inputs: Iterable[Feature]) -> Feature:
    return Feature(name, tuple(sorted({j for each in inputs for j in each.sources})), rises=False)


def _listed(levels: list[str]) -> str:
    if len(levels) > LEVELS_NAMED + 1:
        return f"{', '.join(levels[:LEVELS_NAMED])} or {len(levels) - LEVELS_NAMED:,} more"
    return " or ".join(filter(None, [", ".join(levels[:-1]), *levels[-1:]])) or "a new value"


def _days(days: tuple[str, ...]) -> str:
    return f"{days[0]} to {days[-1]}" if len(days) > 2 else " or ".join(days)


def _value_text(value: float, kind: str) -> str:
    if kind == "date":
        return str(np.datetime64(round(value), "s")).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
    if kind == "hour":
        return "{:02}:{:02}".format(*divmod(round(60 * value), 60))
    if kind == "time of year":
        return (pd.Timestamp(2001, 1, 1) + pd.Timedelta(days=int(value))).strftime("%d %b").lstrip("0")
    return f"{value:.6g}"
